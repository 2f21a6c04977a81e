"""What a sweep's predictors are made of: the files that travel with them, and the code that must be installed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir
from importlib.metadata import entry_points, version
from importlib.util import find_spec
from pathlib import Path

from experiments.pipeline.pinning import pin
from experiments.sweep.parcels import Parcel
from experiments.sweep.sweep_file import Sweep, beside
from predictors.harness.registry import ENTRY_POINTS, Spec
from predictors.harness.running import PredictorError
from scenarios import PACKAGES
from scenarios.errors import InputError
from scenarios.runtime import cache

MAX_PLUG_IN_BYTES = 10**9
BRING_FILES = "Plug-ins run from a copy. List the data that they read under `files` in the sweep file."

_LOGS = (".log", ".out", ".err")


def installed_code(predictors: Sequence[str]) -> str:
    """The hash of our packages and of those that provide these predictors, with their data, and SUMO's version."""
    targets = {Spec.parse(name).target for name in predictors}
    provided = {entry.module.partition(".")[0] for entry in entry_points(group=ENTRY_POINTS) if entry.name in targets}
    digests = []
    for found in filter(None, map(find_spec, (*PACKAGES, *sorted(provided)))):
        for root in map(Path, found.submodule_search_locations or [str(found.origin)]):
            digests += [(file.relative_to(root).as_posix(), cache.file_digest(file)) for file in _files_in(root)]
    return cache.digest(sorted(digests), version("eclipse-sumo"))


def pack_predictors(sweep: Sweep, predictors: Sequence[str]) -> tuple[list[str], Parcel]:
    """The predictors with paths relative to the sweep's folder, which must be the working one, and their files."""
    folder, names, files = sweep.path.parent, [], list[Path]()
    for name in predictors:
        spec, portable = Spec.parse(name), name
        source = Path(spec.target.rpartition(":")[0])
        if source.suffix == ".py":
            files += [source, *(file for file in _near(source) if file != sweep.path)]
            label = f"{spec.label}=" if name.strip().startswith(f"{spec.label}=") else ""
            portable = f"{label}{_relative(source, folder)}:{name.partition('.py:')[2]}"
        for value in (value for _, value in spec.settings if isinstance(value, str)):
            named = Path(os.path.normpath(folder / value))
            # Unlike Path.exists, this takes any text. A setting such as "" or "/" means no folder.
            if os.path.exists(named) and not folder.is_relative_to(named):  # noqa: PTH110
                files += _files_in(named)
                if Path(value).is_absolute():
                    portable = portable.replace(value, _relative(named, folder))
        names.append(portable)
    for written in sweep.settings.files:
        if not beside(sweep.path, written).exists():
            raise InputError(f"files: there is no file or folder {beside(sweep.path, written)}. Check its path.")
        files += [file for file in _files_in(beside(sweep.path, written)) if file != sweep.path]
    if (size := sum(file.stat().st_size for file in set(files))) > MAX_PLUG_IN_BYTES:
        raise InputError(
            f"The plug-ins and the files beside them hold {size / 1e9:.1f} GB, and the limit is "
            f"{MAX_PLUG_IN_BYTES / 1e9:g}. Give each plug-in a folder of its own."
        )
    return names, Parcel.of(Path(os.path.commonpath([folder, *files])), lambda: files)


def versions_in_copy(predictors: Sequence[str], parcel: Parcel, folder: str) -> dict[str, str]:
    """By label, the versions that these plug-ins have where the cells will run them."""
    if not predictors:
        return {}
    (copy := parcel.copy_to_cache() / folder).mkdir(parents=True, exist_ok=True)
    try:
        with chdir(copy):
            return {spec.label: pin(spec).version for spec in map(Spec.parse, predictors)}
    except (InputError, PredictorError) as error:
        raise InputError(f"{error}\n{BRING_FILES}") from None


def _near(source: Path) -> Iterator[Path]:
    """The files beside a plug-in, and the modules that it can import from there."""
    folder = source.parent
    in_packages = (file for marker in folder.glob("*/__init__.py") for file in marker.parent.rglob("*.py"))
    for file in (*folder.iterdir(), *folder.glob("*/*.py"), *in_packages):
        if _is_content(file, folder) and file.suffix not in _LOGS:
            yield file


def _files_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else [file for file in path.rglob("*") if _is_content(file, path)]


def _is_content(file: Path, root: Path) -> bool:
    return file.is_file() and not any(part.startswith((".", "__pycache__")) for part in file.relative_to(root).parts)


def _relative(file: Path, folder: Path) -> str:
    return Path(os.path.relpath(file, folder)).as_posix()
