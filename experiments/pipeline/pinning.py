"""A predictor's version: the hash of what its forecasts depend on, besides its settings and the trips."""

import inspect
import os
import sys
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from predictors.contract import Dependencies
from predictors.harness.isolation import isolated
from predictors.harness.registry import BUILT_IN, Spec, SpecError
from predictors.harness.running import PredictorError, blaming
from predictors.harness.time_limit import limited
from scenarios import PACKAGES
from scenarios.errors import InputError
from scenarios.runtime.fingerprints import code_digest, content_digest, digest, spelling

COMMAND_ID = "QUEUECAST_COMMAND_ID"
"""The environment variable by which a sweep's cells know that they are one command."""

_UNDECLARED = "only in command "


def pin(spec: Spec) -> Spec:
    """The spec with its version, once it is known to load. A plug-in that declares nothing gets a new one."""
    if spec.version:
        return spec
    if spec.is_built_in:
        return replace(spec, version=code_digest(f"predictors.methods.{BUILT_IN[spec.target].partition(':')[0]}"))
    # In a new process, since this one may have imported the plug-in before it or its environment changed.
    declared = isolated(spec.label, _declared_version, spec)
    return replace(spec, version=declared or _UNDECLARED + (os.environ.get(COMMAND_ID) or uuid4().hex))


def is_reusable(spec: Spec) -> bool:
    return not spec.version.startswith(_UNDECLARED)


def require_unchanged(spec: Spec) -> None:
    """For the plug-in's own process to call before its results are kept."""
    if not spec.is_built_in and is_reusable(spec) and _declared_version(spec) != spec.version:
        raise PredictorError(f"{spec.label} failed, since its source or what it depends on changed while it ran.")


def _declared_version(spec: Spec) -> str | None:
    with blaming(spec.label, lambda: "loading", passing=SpecError):
        predictor = spec.make()
        # A subclass may read more than its base has declared.
        with limited("depends_on()"):
            declared = predictor.depends_on() if "depends_on" in vars(type(predictor)) else None
    if declared is None:
        return None
    if not isinstance(declared, Dependencies) or isinstance(declared.files, str | Path):
        raise SpecError(f"{spec.label}: depends_on() must return Dependencies(files=[...], values=[...]).")
    modules = [kind.__module__ for kind in inspect.getmro(type(predictor))]
    own = [sys.modules[name] for name in modules if name.partition(".")[0] not in (*PACKAGES, *sys.stdlib_module_names)]
    sources = [file for module in own if (file := getattr(module, "__file__", None))]
    try:
        files = [content_digest(Path(file)) for file in (*sources, *declared.files)]
        values = [part.hex() for part in spelling(declared.values, content_digest)]
    except (InputError, TypeError) as error:
        raise SpecError(f"{spec.label}: depends_on(): {error}") from None
    return digest(files, values)
