"""Choosing each predictor's threshold and horizon on one half of the tests, to apply to the other."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from experiments.scoring.sums import Sums
from predictors.warning import NEVER, Rule
from scenarios.records import Floats
from scenarios.settings import WarningSettings

STANDARD_LEADS_S = (15.0, 60.0, 120.0)
HORIZON_FACTORS = (1.25, 1.5, 2.0, 2.5, 3.0, 4.0)
THRESHOLDS = (0.01, 0.02, *(round(0.05 * step, 2) for step in range(1, 20)), 0.98)
HALVES = 2


class Leads(NamedTuple):
    """The part of a grid that decides which meetings can be warned of."""

    leads_s: Floats
    longest_s: Floats


@dataclass(frozen=True)
class Grid:
    """The rules that are tried at each lead. The first lead is the scenario's."""

    leads_s: Floats
    horizons_s: Floats
    """Shape (leads, horizons)."""
    thresholds: Floats
    longest_s: Floats
    """The oracle's horizon at each lead."""

    @property
    def leads(self) -> Leads:
        return Leads(self.leads_s, self.longest_s)

    @classmethod
    def of(cls, settings: WarningSettings) -> Self:
        leads_s = np.array(list(dict.fromkeys([settings.lead_s, *STANDARD_LEADS_S])), float)
        if settings.horizon_s is None:
            horizons_s = np.outer(leads_s, HORIZON_FACTORS)
        else:  # at the other leads, a fixed horizon keeps its proportion
            horizons_s = (leads_s / settings.lead_s * settings.horizon_s)[:, None]
        thresholds = np.union1d(THRESHOLDS, [] if settings.threshold is None else [settings.threshold])
        return cls(leads_s, horizons_s, thresholds, np.maximum(HORIZON_FACTORS[-1] * leads_s, horizons_s[:, -1]))


@dataclass(frozen=True)
class Tally(Sums):
    """Weighted counts for every rule of a grid: shape (halves, leads, horizons, thresholds)."""

    correct: Floats
    false: Floats
    met: Floats
    """Shape (halves, leads)."""
    driven_km: Floats
    """Shape (halves,)."""

    @classmethod
    def empty(cls, grid: Grid) -> Self:
        shape = (HALVES, *grid.horizons_s.shape, len(grid.thresholds))
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape[:2]), np.zeros(HALVES))


def best_rule(grid: Grid, tally: Tally, settings: WarningSettings, lead: int, halves: list[int]) -> Rule:
    """The rule with the fewest errors on these halves, or with the fewest late warnings within a budget.

    Where no rule keeps the budget, never warning does.
    """
    false = tally.false[halves, lead].sum(axis=0)
    late = tally.met[halves, lead].sum() - tally.correct[halves, lead].sum(axis=0)
    horizon_s, threshold = np.meshgrid(grid.horizons_s[lead], grid.thresholds, indexing="ij")
    barred = np.zeros_like(false) if settings.threshold is None else threshold != settings.threshold
    if settings.false_per_100km is None:
        merits = [false + late]
    else:
        over_budget = np.maximum(false - settings.false_per_100km * tally.driven_km[halves].sum() / 100, 0)
        merits = [over_budget, late, false]
    # Ties go to the middle of the grid, which is the likeliest to carry over.
    ties = [np.abs(threshold - 0.5), np.abs(horizon_s - 2 * grid.leads_s[lead])]
    best = np.lexsort([np.round(key.astype(float), 9).ravel() for key in reversed([barred, *merits, *ties])])[0]
    is_kept = settings.false_per_100km is None or round(merits[0].flat[best], 9) == 0
    return Rule(float(horizon_s.flat[best]), float(threshold.flat[best]) if is_kept else NEVER)
