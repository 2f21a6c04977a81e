"""Choosing each predictor's threshold and horizon on one half of the tests, to apply to the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from experiments.scoring.sums import Sums
from predictors.warning import NEVER, Rule
from scenarios.records import Bools, Floats, Ints
from scenarios.settings.warning import WarningSettings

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
    correct, false, met = (counts[halves, lead].sum(axis=0) for counts in (tally.correct, tally.false, tally.met))
    best, is_kept = _choose(grid, settings, lead, false.ravel(), met - correct.ravel(), tally.driven_km[halves].sum())
    horizon, threshold = divmod(int(best), len(grid.thresholds))
    return Rule(float(grid.horizons_s[lead, horizon]), float(grid.thresholds[threshold]) if is_kept else NEVER)


def counts_by_own_rules(
    grid: Grid, tallies: Sequence[Tally], settings: WarningSettings, lead: int, draws: Floats
) -> Floats:
    """Correct, false and too late in each resample of the drivers, whose halves choose their rules anew.

    `tallies` and the rows of `draws` are by driver.
    """
    correct, false, met, driven_km = (
        np.tensordot(draws, np.reshape(counts, (len(tallies), HALVES, -1)), (0, 0))
        for counts in zip(
            *((t.correct[:, lead], t.false[:, lead], t.met[:, lead], t.driven_km) for t in tallies), strict=True
        )
    )
    best, is_kept = _choose(grid, settings, lead, false, met - correct, driven_km)
    best, is_kept = best[:, ::-1], is_kept[:, ::-1]  # each half is scored by the other's choice
    correct, false = (
        (np.take_along_axis(c, best[..., None], -1)[..., 0] * is_kept).sum(axis=1) for c in (correct, false)
    )
    return np.array([correct, false, met.sum(axis=(1, 2)) - correct])


def _choose(
    grid: Grid, settings: WarningSettings, lead: int, false: Floats, late: Floats, driven_km: Floats | float
) -> tuple[Ints, Bools]:
    """The best along the last axis, which runs over the grid's rules; and whether it keeps the budget."""
    horizon_s, threshold = (axis.ravel() for axis in np.meshgrid(grid.horizons_s[lead], grid.thresholds, indexing="ij"))
    barred = np.zeros_like(threshold) if settings.threshold is None else threshold != settings.threshold
    if settings.false_per_100km is None:
        over_budget, merits = np.zeros_like(false), [false + late]
    else:
        over_budget, merits = np.maximum(false - settings.false_per_100km * driven_km / 100, 0), [late, false]
    # Ties go to the middle of the grid, which is the likeliest to carry over.
    ties = [np.abs(threshold - 0.5), np.abs(horizon_s - 2 * grid.leads_s[lead])]
    keys = np.array(np.broadcast_arrays(barred, over_budget, *merits, *ties), float).round(9)
    best = np.lexsort(keys[::-1])[..., :1]
    return best[..., 0], np.take_along_axis(keys[1], best, -1)[..., 0] == 0
