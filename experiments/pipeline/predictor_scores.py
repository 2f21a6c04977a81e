"""The cached stages that score one predictor: tally every rule, choose across halves, then list the outcomes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from experiments.pipeline.forecasting import Forecasts
from experiments.pipeline.scoring_context import ScoringContext, Source
from experiments.scoring.breakdown import count_cells
from experiments.scoring.encounters import list_encounters, tally
from experiments.scoring.findings import Findings, PredictorScores, merge_findings
from experiments.scoring.jams import StandingJams
from experiments.scoring.quality import Quality
from experiments.scoring.rules import Tally, best_rule
from experiments.scoring.yardsticks import Oracle
from experiments.workers import Workers
from predictors.warning import Rule
from scenarios.runtime import cache
from scenarios.seeds import stream


def score_predictor(
    context: ScoringContext, source: Source, carried: Sequence[Rule] | None, workers: Workers, title: str
) -> PredictorScores:
    """`carried` gives a rule for each lead, in place of choosing."""
    if isinstance(source, Oracle):
        carried = [Rule(float(horizon_s), 0.5) for horizon_s in context.grid.longest_s]
    work = partial(_score, context, source, carried)
    return cache.cached(cache.entry_for("scores", work), partial(work, workers, title))


def _score(
    context: ScoringContext, source: Source, carried: Sequence[Rule] | None, workers: Workers, title: str
) -> PredictorScores:
    settings, drivers, grid = context.settings, context.study.tested, context.grid
    tallies = workers.map(partial(_tally, context, source), drivers, f"tuning {title}"[:24])
    tallies = [replace(own, driven_km=context.scale * own.driven_km) for own in tallies]
    total = reduce(add, tallies)
    rules = [
        list(carried or (best_rule(grid, total, settings, lead, chosen_on) for lead in range(len(grid.leads_s))))
        for chosen_on in ([1], [0], [0, 1])
    ]
    found = workers.map(partial(_find, context, source, rules), drivers, f"scoring {title}"[:24])
    return PredictorScores(total, rules, merge_findings(found), None if carried else tallies)


def _tally(context: ScoringContext, source: Source, driver: str) -> Tally:
    pieces = context.pieces(driver)
    warner = context.warner(source, source.of(driver) if isinstance(source, Forecasts) else None)
    halves = [context.half(driver, piece.track.time_s[0]) for piece in pieces]
    return tally(warner, pieces, halves, context.grid, context.weights)


def _find(context: ScoringContext, source: Source, rules: list[list[Rule]], driver: str) -> Findings:
    pieces, conditions, roads = context.pieces(driver), context.conditions, context.study.city.roads
    forecasts = source.of(driver) if isinstance(source, Forecasts) else None
    applied = [rules[context.half(driver, piece.track.time_s[0])] for piece in pieces]
    encounters = list_encounters(context.warner(source, forecasts), pieces, applied, context.grid, context.weights)
    cells = count_cells(encounters, pieces, roads.road_class[conditions.jams.edge])
    cells["driver"] = context.study.tested.index(driver)
    listed = encounters[encounters["lead_s"] == context.settings.lead_s]
    if isinstance(conditions.jams, StandingJams):
        listed = _sample(listed, context.study.seed, driver)
    listed = listed.assign(driver=driver, trip=[pieces[number].trip for number in listed["piece"]])
    if forecasts is None:
        return Findings(cells, listed, None, None, np.empty(0))
    quality = Quality()
    for piece in pieces:
        quality.add(roads, piece.travel_s(conditions), piece, forecasts.logs[piece.test])
    spent = {name: [getattr(forecasts, name)] for name in ("fleet_fit_s", "fit_s", "learn_s", "model_bytes")}
    costs = pd.DataFrame(spent).assign(trips=len(forecasts.logs))
    return Findings(cells, listed, quality, costs, forecasts.update_s.astype(np.float32))


def _sample(encounters: pd.DataFrame, seed: int, driver: str) -> pd.DataFrame:
    """Three pairs of each outcome, favouring the same ones whatever the predictor."""
    salt = int(stream(seed, driver, "sample").integers(2**31))
    luck = pd.util.hash_array(encounters["piece"].to_numpy() * 2**32 + encounters["jam"].to_numpy() + salt)
    return encounters.iloc[np.argsort(luck)].groupby("outcome").head(3).sort_index()
