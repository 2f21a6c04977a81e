"""Checking the predictors that a user names, before any long work."""

from collections.abc import Sequence

from experiments.output.results import read_results
from experiments.pipeline.evaluation import YARDSTICK_CLASSES, CheckedSpec
from experiments.pipeline.pinning import pin
from experiments.scoring.rules import Grid
from predictors.harness.registry import DEFAULT, Spec, SpecError
from predictors.harness.running import PredictorError
from predictors.warning import Rule
from scenarios.errors import InputError
from scenarios.settings.warning import WarningSettings


def check_predictors(
    names: Sequence[str] | None, settings: WarningSettings
) -> tuple[list[CheckedSpec], dict[str, str]]:
    """Check the predictors before any long work. Return the sound ones, and the failures of those that raised."""
    checked, failures = [], {}
    specs = [Spec.parse(name) for name in names or DEFAULT]
    labels = [spec.label for spec in specs]
    for label in (label for label in labels if labels.count(label) > 1):
        raise SpecError(f"Two predictors are called {label}. Drop one, or name it, as in --predictor other={label}")
    for spec in specs:
        try:
            if spec.target in YARDSTICK_CLASSES:
                spec.construct(YARDSTICK_CLASSES[spec.target])
            elif spec.is_built_in:
                spec.make()
            else:
                spec = pin(spec)  # noqa: PLW2901
        except PredictorError as error:
            failures[spec.label] = str(error)
        else:
            checked.append(CheckedSpec(spec, _carried_rules(spec, settings)))
    if not checked:
        raise InputError("\n".join(failures.values()))
    return checked, failures


def _carried_rules(spec: Spec, settings: WarningSettings) -> list[Rule] | None:
    if settings.carry_from is None or spec.target == "oracle":
        return None
    earlier = read_results(settings.carry_from).rules
    own = earlier[(earlier["predictor"] == spec.label) & (earlier["half"] == "both")].set_index("lead_s")
    leads_s = Grid.of(settings).leads_s
    if missing := [lead_s for lead_s in leads_s if lead_s not in own.index]:
        raise InputError(
            f"warning.carry_from: {settings.carry_from} has no rule for {spec.label} at a lead of {missing[0]:g} s. "
            "Run it there first."
        )
    return [Rule(float(own.at[lead_s, "horizon_s"]), float(own.at[lead_s, "threshold"])) for lead_s in leads_s]
