"""What warnings were worth: paired differences between a warned and an unwarned outcome, with intervals."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from experiments.closed_loop.pairs import Traffic
from experiments.scoring.intervals import RESAMPLES, Bootstrap, has_enough, interval, ratio
from scenarios.records import Floats

Estimate = Floats
"""A figure for the sample, followed by the same for each resample."""


def effect_rows(effects: dict[str, Estimate]) -> list[tuple[str, float, float, float]]:
    return [(name, float(estimate[0]), *interval(estimate[1:])) for name, estimate in effects.items()]


class Clusters:
    """Sums over rows that have a `driver` and a `jam`, with both drawn anew. A row may lack either."""

    def __init__(self, drivers: Sequence[str], jams: Sequence[str], seed: int) -> None:
        self._drivers, self._jams = pd.Index(drivers), pd.Index(jams)
        # A bootstrap over one driver or one jam leaves that side as it is, and draws the other like the rest.
        self._bootstraps = {
            (by_driver, by_jam): Bootstrap(len(drivers) if by_driver else 1, len(jams) if by_jam else 1, seed)
            for by_driver in (False, True)
            for by_jam in (False, True)
        }

    def total(self, rows: pd.DataFrame, values: object = 1.0) -> Estimate:
        amounts = np.broadcast_to(np.asarray(values, float), len(rows))
        driver, jam = (
            known.get_indexer(rows[column]) if column in rows else np.full(len(rows), -1)
            for known, column in ((self._drivers, "driver"), (self._jams, "jam"))
        )
        resampled = np.zeros(RESAMPLES)
        for (by_driver, by_jam), bootstrap in self._bootstraps.items():
            own = ((driver >= 0) == by_driver) & ((jam >= 0) == by_jam)
            resampled += bootstrap.totals(driver[own].clip(0), jam[own].clip(0), amounts[own])
        # A figure that rests on few drivers or jams, or on none, gets no interval.
        bearing = [side[(side >= 0) & (amounts != 0)] for side in (driver, jam)]
        is_firm = any(map(len, bearing)) and all(has_enough(side) for side in bearing if len(side))
        return np.append(amounts.sum(), resampled if is_firm else np.full(RESAMPLES, np.nan))

    def mean(self, rows: pd.DataFrame, values: object) -> Estimate:
        return ratio(self.total(rows, values), self.total(rows))


class Pair:
    """The same days driven twice. `cars` are those that arrived both times."""

    def __init__(self, before: Traffic, after: Traffic, equipped: Collection[str], clusters: Clusters) -> None:
        self._before, self._after, self._clusters = before, after, clusters
        self._equipped = pd.DataFrame({"driver": list(equipped)})
        cars = before.cars.combine_first(after.cars)
        cars["saved_min"] = (before.cars["took_s"] - after.cars["took_s"]) / 60
        cars["added_km"] = (after.cars["driven_m"] - before.cars["driven_m"]) / 1000
        cars["jam"] = _jam_of_each(cars, before, after)
        self.left_out, self.cars = cars[cars["saved_min"].isna()], cars[cars["saved_min"].notna()]
        self.warnings = self._with_driver(after.warnings)

    def time_saved(self) -> dict[str, Estimate]:
        cars, total, mean = self.cars, self._clusters.total, self._clusters.mean
        equipped, background = cars["driver"].isin(self._equipped["driver"]), cars["driver"] == ""
        groups = {
            "equipped_trip": cars[equipped],
            "unequipped_trip": cars[~equipped & ~background],
            "background_trip": cars[background],
            "trip_of_everyone": cars,
        }
        saved_min = total(cars[equipped], cars["saved_min"][equipped])
        return {
            "minutes_saved_per_equipped_driver": ratio(saved_min, total(self._equipped)),
            "minutes_saved_for_everyone": total(cars, cars["saved_min"]),
            **{f"minutes_saved_per_{name}": mean(group, group["saved_min"]) for name, group in groups.items()},
        }

    def detours(self) -> dict[str, Estimate]:
        total, mean = self._clusters.total, self._clusters.mean
        detours = self.warnings[self.warnings["detour"].notna()]
        cars = self.cars.loc[detours["car"].unique()]
        return {
            "warnings": total(self.warnings),
            "detours": total(detours),
            "minutes_saved_per_detoured_trip": mean(cars, cars["saved_min"]),
            "km_added_per_detoured_trip": mean(cars, cars["added_km"]),
            "same_street_share": self.same_street_share(),
        }

    def same_street_share(self) -> Estimate:
        """Among the detours round jams that had several, the share that took their jam's most used edge."""
        rows = [
            (jam, len(ways), max(Counter(edge for way in ways for edge in way).values(), default=0))
            for jam, ways in self.warnings.dropna(subset="detour").groupby("jam")["detour"]
        ]
        jams = pd.DataFrame(rows, columns=["jam", "detours", "alike"]).query("detours > 1")
        return ratio(self._clusters.total(jams, jams["alike"]), self._clusters.total(jams, jams["detours"]))

    def false_warnings(self, warranted: Collection[tuple[str, str]]) -> dict[str, Estimate]:
        """`warranted` are the pairs of trip and jam that the open loop would not count as false.

        A loss can be put down to false warnings only on a trip that had no other, and on which one was heeded.
        """
        total, warnings = self._clusters.total, self.warnings
        is_false = np.array([pair not in warranted for pair in zip(warnings.car, warnings.jam, strict=True)], bool)
        misled = warnings[~warnings["car"].isin(warnings.loc[~is_false, "car"])]
        cars = self.cars.loc[misled.loc[misled["heeded"], "car"].unique()]
        lost_min, lost_km = total(cars, 0 - cars["saved_min"]), total(cars, cars["added_km"])
        return {
            "false_warnings": total(warnings[is_false]),
            "false_warnings_alone": total(misled),
            "minutes_lost_to_false_warnings": lost_min,
            "km_lost_to_false_warnings": lost_km,
            "minutes_lost_per_false_warning": ratio(lost_min, total(misled)),
            "km_lost_per_false_warning": ratio(lost_km, total(misled)),
        }

    def queues(self) -> dict[str, Estimate]:
        total, mean = self._clusters.total, self._clusters.mean
        outcomes = self._before, self._after
        queues = [outcome.queues.reset_index() for outcome in outcomes]
        meetings = [self._with_driver(outcome.meetings) for outcome in outcomes]
        meetings = [rows[rows["driver"].isin(self._equipped["driver"])] for rows in meetings]
        both = meetings[0].merge(meetings[1], on=["car", "jam", "driver"]).dropna()
        return dict(
            (
                *_compared("queue_m", *(mean(rows, rows["longest_m"]) for rows in queues)),
                *_compared("meetings", *map(total, meetings)),
                *_compared("tail_speed_mps", mean(both, both["speed_mps_x"]), mean(both, both["speed_mps_y"])),
            )
        )

    def account(self) -> dict[str, Estimate]:
        """Counts of the sample, which have no interval."""
        counts = {"equipped_drivers": len(self._equipped)}
        for name, cars in (("paired", self.cars), ("left_out", self.left_out)):
            background = int((cars["driver"] == "").sum())
            counts |= {f"trips_{name}": len(cars) - background, f"background_trips_{name}": background}
        return {name: np.array([count], float) for name, count in counts.items()}

    def _with_driver(self, rows: pd.DataFrame) -> pd.DataFrame:
        kept = rows[rows["car"].isin(self.cars.index)].reset_index(drop=True)
        return kept.assign(driver=self.cars["driver"].reindex(kept["car"]).to_numpy())


def _compared(name: str, unwarned: Estimate, warned: Estimate) -> Iterator[tuple[str, Estimate]]:
    yield from ((f"{name}_unwarned", unwarned), (f"{name}_warned", warned), (f"{name}_change", warned - unwarned))


def _jam_of_each(cars: pd.DataFrame, before: Traffic, after: Traffic) -> pd.Series:
    """The cluster of each car: the jam that it met, was warned of or was sent to feed, else the nearest in time."""
    known = pd.concat([before.meetings, after.warnings, before.warnings, after.meetings]).drop_duplicates("car")
    fed = cars.index.to_series().str.extract(r"/(.*)\.\w+$")[0]
    jam = known.set_index("car")["jam"].reindex(cars.index).fillna(fed.where(fed.isin(before.queues.index)))
    for run, queues in before.queues.groupby("run"):
        rest = cars[jam.isna() & (cars["run"] == run)]
        middle_s = (queues["start_s"] + queues["end_s"]).to_numpy() / 2
        jam.loc[rest.index] = queues.index[np.abs(rest["began_s"].to_numpy()[:, None] - middle_s).argmin(axis=1)]
    return jam
