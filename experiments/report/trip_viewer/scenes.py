"""A scene: the minutes around one encounter, as the car, the feed and each predictor saw them.

Times are seconds from the scene's start. Outcomes and warnings come from the scorer's own rule.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np

from experiments.pipeline.forecasting import DriverForecasts, Forecasts
from experiments.pipeline.scoring_context import ScoringContext, Source
from experiments.report.packing import pack, steps, whole
from experiments.report.trip_viewer.reasons import matched_astray, why_unmet
from experiments.scoring.jams import QueuedJams
from experiments.scoring.observed import ObservedTrip
from experiments.scoring.outcomes import Pairs
from experiments.scoring.pieces import Piece
from experiments.scoring.upstream import Upstream
from experiments.scoring.yardsticks import Oracle, Radius, true_forecasts
from predictors.forecast_log import ForecastLog
from predictors.warning import Rule, Stretches
from scenarios.records import Bools, Edges, Floats, Track

LEAST_PERCENT = 2
"""An edge with less of a forecast is not drawn."""

_BEFORE_S = 30
_AFTER_MEETING_S = 20
_AFTER_FALSE_S = 120
_LEAST_REACH_M = 900.0
_ROUND_THE_EARTH_M = 4e7  # JSON has no infinity
_LEVELS = np.arange(100) / 100


@dataclass(frozen=True)
class Scene:
    """`entry` is its line in the page's list, and `packed` is opened when that is picked."""

    entry: dict[str, Any]
    packed: str
    edges: Edges
    """Those that it needs drawn."""


@dataclass(frozen=True)
class _View:
    """One predictor on one piece of a trip."""

    rule: Rule
    radius_m: float | None
    by_road: bool
    """Whether the radius is measured along the roads ahead."""
    knows_truth: bool
    log: ForecastLog | None
    jams: list[int]
    outcome: list[int]
    warned_s: Floats
    exceeded_s: Floats
    """Shape (jams, levels): when the rule's sum first exceeded each level."""


def driver_scenes(
    context: ScoringContext, sources: Mapping[str, Source], rules: Mapping[str, Sequence[Rule]],
    task: tuple[str, Sequence[tuple[int, int]]],
) -> list[Scene]:  # fmt: skip
    """A scene for each piece and jam of a driver. `rules` are by predictor and half."""
    driver, pairs = task
    pieces, tests = context.pieces(driver), context.study.drivers[driver].split()[1]
    views: dict[int, list[_View]] = {number: [] for number, _ in pairs}
    for name, source in sources.items():
        forecasts = source.of(driver) if isinstance(source, Forecasts) else None
        for number, own in views.items():
            rule = rules[name][context.half(driver, pieces[number].track.time_s[0])]
            own.append(_view(context, source, forecasts, pieces[number], rule))
    return [_scene(context, pieces[number], tests[pieces[number].test], jam, views[number]) for number, jam in pairs]


def _view(
    context: ScoringContext, source: Source, forecasts: DriverForecasts | None, piece: Piece, rule: Rule
) -> _View:
    levels = np.union1d(_LEVELS, rule.threshold)
    pairs = Pairs.line_up(piece.facts, context.warner(source, forecasts)(piece, np.array([rule.horizon_s]), levels))
    exceeded_s = pairs.warned_s[:, 0]
    warned_s = exceeded_s[:, np.searchsorted(levels, rule.threshold)]
    outcome = pairs.outcomes(0, context.settings.lead_s, warned_s).tolist()
    radius_m, log = None, None
    if isinstance(source, Radius):
        radius_m = min(source.radius_m or rule.horizon_s * context.conditions.speed_mps, _ROUND_THE_EARTH_M)
    else:
        log = forecasts.logs[piece.test] if forecasts else true_forecasts(piece.track)[0]
    exceeded_s = exceeded_s[:, np.isin(levels, _LEVELS)]
    by_road, knows_truth = isinstance(source, Upstream), isinstance(source, Oracle)
    return _View(rule, radius_m, by_road, knows_truth, log, pairs.jams.tolist(), outcome, warned_s, exceeded_s)


def _scene(context: ScoringContext, piece: Piece, observed: ObservedTrip, jam: int, views: list[_View]) -> Scene:
    roads, jams, track = context.study.city.roads, context.conditions.jams, piece.track
    rows = [view.jams.index(jam) if jam in view.jams else None for view in views]
    warned_s = [np.inf if row is None else view.warned_s[row] for view, row in zip(views, rows, strict=True)]
    met_s = piece.facts.met_s[piece.facts.jams == jam].min(initial=np.inf)
    moments_s = [at_s for at_s in (met_s - context.settings.lead_s, met_s, *warned_s) if at_s < np.inf]
    oracle_s = piece.facts.oracle_s[0, piece.facts.jams == jam].min(initial=np.inf)
    # Cleared, and nobody warned; or a named driver's trip without an encounter, which is shown whole.
    moments_s = moments_s or ([oracle_s] if oracle_s < np.inf else [track.time_s[0], track.time_s[-1]])
    after_s = _AFTER_MEETING_S if met_s < np.inf else _AFTER_FALSE_S
    shown = (track.time_s >= min(moments_s) - _BEFORE_S) & (track.time_s <= max(moments_s) + after_s)
    first_s, last_s = track.time_s[shown][[0, -1]]

    def moment(at_s: float) -> int | None:
        return round(at_s - first_s) if at_s < np.inf else None

    feed = jams.reported(track)
    truth = jams.true_queues(track) if isinstance(jams, QueuedJams) else feed
    whole_trip = [table[table.jam == jam] for table in (feed, truth)]
    feed, truth = (table.during(first_s, last_s) for table in whole_trip)

    def unmet(at_s: float) -> str | None:
        if met_s < np.inf or at_s == np.inf:
            return None
        return why_unmet(roads, track, whole_trip[0], whole_trip[1], at_s, ends_in_gap=piece.ends_in_gap)

    seen_m = np.vstack([track.xy_m[shown], roads.shape(jams.edge[jam]), roads.position(feed.edge, feed.tail_m)])
    low_m, high_m = seen_m.min(axis=0), seen_m.max(axis=0)
    near = np.abs(roads.end_xy_m - (low_m + high_m) / 2).max(axis=1) < max(_LEAST_REACH_M, 0.9 * (high_m - low_m).max())
    for edges in (track.route, feed.edge, truth.edge, observed.match.visit_edge, jams.edge[jam]):
        near[edges] = True

    predictors = [
        {"threshold": view.rule.threshold, "horizon": view.rule.horizon_s, "radius": view.radius_m}
        | {"byRoad": view.by_road, "knowsTruth": view.knows_truth, "whyUnmet": unmet(at_s)}
        | {"warned": moment(at_s), "calls": _calls(view.log, first_s, last_s, near) if view.log else []}
        | {"exceeded": [] if row is None else steps((times := view.exceeded_s[row])[times < np.inf] - first_s)}
        for view, row, at_s in zip(views, rows, warned_s, strict=True)
    ]
    start = datetime.fromtimestamp(first_s, observed.trip.departure.tzinfo)
    zone = f"UTC{start.isoformat()[19:]}"
    data = {
        "x": steps(track.xy_m[shown, 0]),
        "y": steps(track.xy_m[shown, 1]),
        "route": whole(track.route),
        "step": steps(track.step[shown]),
        "trust": steps(100 * piece.believed.trust[shown]),
        "fixes": _fixes(observed, track, first_s, last_s),
        "box": whole([*low_m, *high_m]),
        "met": moment(met_s),
        "whyCleared": unmet(oracle_s),
        "clock": 3600 * start.hour + 60 * start.minute + start.second,
        "zone": zone,
        "queue": _stretches(truth, first_s, last_s),
        "feed": _stretches(feed, first_s, last_s),
        "predictors": predictors,
    }
    entry = {
        "trip": piece.trip,
        "piece": int(np.searchsorted([own.time_s[0] for own in observed.truth], track.time_s[0])),
        "jam": jams.names[jam],
        "street": str(roads.street[jams.edge[jam]]),
        "start": f"{start:%a %Y-%m-%d %H:%M} {zone}",
        "known": piece.known_route,
        "outcomes": [-1 if row is None else view.outcome[row] for view, row in zip(views, rows, strict=True)],
    }
    return Scene(entry, pack(data), np.flatnonzero(near).astype(np.int32))


def _fixes(observed: ObservedTrip, track: Track, first_s: float, last_s: float) -> dict[str, list[int]]:
    """With the matcher's tree of visits, from which the page reads the path believed at each fix."""
    fixes, match = observed.trip.fixes, observed.match
    first, last = np.searchsorted(fixes.time_s, [first_s, last_s], side="right")
    shown = slice(max(first - 1, 0), last)
    visits = match.visit[shown].max(initial=-1) + 1
    columns = {
        "time": np.ceil(fixes.time_s[shown] - first_s),
        "x": fixes.xy_m[shown, 0],
        "y": fixes.xy_m[shown, 1],
        "edge": match.edge[shown],
        "astray": matched_astray(track, fixes.time_s[shown], match.edge[shown]).astype(int),
        "offset": np.nan_to_num(match.offset_m[shown]),
        "visit": match.visit[shown],
        "visitEdge": match.visit_edge[:visits],
        "visitPrevious": match.visit_previous[:visits],
    }
    return {name: steps(values) for name, values in columns.items()}


def _stretches(table: Stretches, first_s: float, last_s: float) -> dict[str, list[int]]:
    table = table[np.lexsort((table.from_s, table.edge))]
    from_s, until_s = (np.ceil(at_s.clip(first_s, last_s + 1) - first_s) for at_s in (table.from_s, table.until_s))
    columns = {"edge": table.edge, "tail": table.tail_m, "head": table.head_m, "from": from_s, "until": until_s}
    return {name: steps(values) for name, values in columns.items()}


def _calls(log: ForecastLog, first_s: float, last_s: float, near: Bools) -> list[dict[str, Any]]:
    """Each forecast as the chance, in percent, that it gives each edge."""
    first, last = np.searchsorted(log.time_s, [first_s, last_s], side="right")
    calls = np.arange(max(first - 1, 0), last)
    if not len(calls):
        return []
    paths = np.arange(log.path_start[calls[0]], log.path_start[last])
    bounds = log.edge_start[log.path_start[calls[0]] : log.path_start[last] + 1]
    edges, path = log.edges[bounds[0] : bounds[-1]], np.repeat(paths, np.diff(bounds))
    # A path that loops counts once for an edge.
    keys = np.sort((path * len(near) + edges)[near[edges]])
    path, edges = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(near))
    call_of_path = np.searchsorted(log.path_start, path, side="right") - 1
    keys, which = np.unique(call_of_path * len(near) + edges, return_inverse=True)
    chance = np.bincount(which, log.weights[path], len(keys))
    call, edges = np.divmod(keys[kept := chance >= LEAST_PERCENT / 100], len(near))
    edge_steps = whole(np.where(np.diff(call, prepend=-1) > 0, edges, np.diff(edges, prepend=0)))
    percent, rows = whole(100 * chance[kept]), pairwise(np.searchsorted(call, [*calls, last]).tolist())
    has_paths = whole(np.diff(log.path_start)[calls].clip(max=1))
    return [
        {"time": time_s, "on": on, "hasPaths": has, "edge": edge_steps[begin:end], "percent": percent[begin:end]}
        for time_s, on, has, (begin, end) in zip(
            whole(np.ceil(log.time_s[calls] - first_s)), whole(log.edge[calls]), has_paths, rows, strict=True
        )
    ]
