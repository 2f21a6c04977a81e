"""The cached stage that makes a study ready for scoring. Every predictor is scored in the same context."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import cast

import numpy as np

from experiments.pipeline.forecasting import DriverForecasts, Forecasts
from experiments.pipeline.study import Study
from experiments.scoring.encounters import Warner
from experiments.scoring.pieces import Conditions, Piece, prepare_pieces
from experiments.scoring.rules import HALVES, Grid, Leads
from experiments.scoring.yardsticks import Oracle, Radius, true_forecasts
from experiments.workers import Workers
from predictors.warning import Warnings, first_warnings
from scenarios.records import Floats
from scenarios.runtime import cache
from scenarios.seeds import stream
from scenarios.settings.warning import WarningSettings

Source = Forecasts | Oracle | Radius
"""Where a predictor's warnings come from."""

_LEAST_DRIVERS_TO_HALVE = 10


@dataclass(frozen=True)
class ScoringContext:
    """A study made ready for scoring. It is cheap to send to a worker."""

    study: Study
    conditions_folder: Path
    settings: WarningSettings
    pieces_folders: Mapping[str, Path]
    scale: float = 1.0
    """Of all weights and kilometres."""
    later_half_from_s: float | None = None
    """With few drivers, the tests are halved at this instant instead of by driver."""

    @property
    def conditions(self) -> Conditions:
        return _conditions(self.conditions_folder)

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.settings)

    def pieces(self, driver: str) -> list[Piece]:
        return cast("list[Piece]", cache.read_record(self.pieces_folders[driver]))

    def weights(self, piece: Piece) -> Floats:
        return self.scale * self.conditions.jams.weights(piece.track)

    def half(self, driver: str, start_s: float) -> int:
        if self.later_half_from_s is not None:
            return int(start_s >= self.later_half_from_s)
        return self._halves[driver]

    @cached_property
    def _halves(self) -> dict[str, int]:
        order = stream(self.study.seed, "halves").permutation(len(self.study.tested))
        return {name: int(rank % HALVES) for name, rank in zip(self.study.tested, order, strict=True)}

    def warner(self, source: Source, forecasts: DriverForecasts | None) -> Warner:
        roads, conditions = self.study.city.roads, self.conditions

        def warn(piece: Piece, horizons_s: Floats, thresholds: Floats) -> Warnings:
            if isinstance(source, Radius):
                queues, rules = conditions.jams.reported(piece.track), (horizons_s, thresholds)
                return source.warnings(
                    roads, conditions.speed_mps, piece.believed, queues, *rules, conditions.jams.ever_reported
                )
            log, at = (forecasts.logs[piece.test], piece.believed) if forecasts else true_forecasts(piece.track)
            travel_s = piece.travel_s(conditions) if forecasts else conditions.travel_s
            queues = conditions.jams.reported(piece.track, log.edges)
            return first_warnings(roads, travel_s, log, at, queues, horizons_s, thresholds)

        return warn


@lru_cache(maxsize=1)
def _conditions(folder: Path) -> Conditions:
    return cast("Conditions", cache.read_record(folder))


def prepare_context(
    study: Study, conditions_folder: Path, settings: WarningSettings, workers: Workers
) -> ScoringContext:
    work = partial(_prepare, study, conditions_folder, Grid.of(settings).leads)
    folders = workers.make("pieces", work, study.tested, "finding meetings")
    context = ScoringContext(study, conditions_folder, settings, dict(zip(study.tested, folders, strict=True)))
    weights = np.concatenate([[], *(cache.read_record(folder / "weights") for folder in folders)])
    if context.conditions.jams.is_resampled and len(weights):
        context = replace(context, scale=1 / float(weights.mean()))  # so that the mean meeting weighs 1
    if len(study.tested) >= _LEAST_DRIVERS_TO_HALVE:
        return context
    starts_s = [piece.track.time_s[0] for name in study.tested for piece in context.pieces(name)]
    return replace(context, later_half_from_s=float(np.median(starts_s)) if starts_s else 0.0)


def _prepare(study: Study, conditions_folder: Path, leads: Leads, driver: str, folder: Path) -> None:
    conditions = _conditions(conditions_folder)
    pieces = prepare_pieces(study.city.roads, conditions, leads, *study.drivers[driver].split())
    met = [conditions.jams.weights(piece.track)[piece.facts.jams[piece.facts.met_s < np.inf]] for piece in pieces]
    cache.write_record(folder / "weights", np.concatenate([[], *met]))
    cache.write_record(folder, pieces)
