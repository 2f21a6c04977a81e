"""What scoring finds of one predictor."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd

from experiments.scoring.quality import Quality
from experiments.scoring.rules import Tally
from predictors.warning import Rule
from scenarios.records import Floats


@dataclass(frozen=True)
class Findings:
    """What scoring found of one predictor on some drivers."""

    cells: pd.DataFrame
    """The weighted counts by lead, driver, jam and the codes of `SLICED_BY`."""
    encounters: pd.DataFrame
    """At the scenario's lead. Where every edge is a jam, a sample."""
    quality: Quality | None
    costs: pd.DataFrame | None
    update_s: Floats


@dataclass(frozen=True)
class PredictorScores:
    """One predictor, scored."""

    tally: Tally
    rules: list[list[Rule]]
    """By half and lead, the rule applied there; then a last row, the rule chosen on both halves."""
    findings: Findings
    tuned_on: list[Tally] | None
    """Each driver's part of the tally, if the rules were chosen on it."""


def merge_findings(found: list[Findings]) -> Findings:
    has_forecasts = found[0].quality is not None
    return Findings(
        pd.concat([part.cells for part in found], ignore_index=True),
        pd.concat([part.encounters for part in found], ignore_index=True),
        reduce(add, (part.quality for part in found)) if has_forecasts else None,
        pd.concat([part.costs for part in found], ignore_index=True) if has_forecasts else None,
        np.concatenate([part.update_s for part in found]),
    )
