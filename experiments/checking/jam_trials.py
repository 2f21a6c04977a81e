"""Whether each placed jam makes a queue, and whether any driver comes by."""

from collections.abc import Iterator, Sequence

from agents.plans import PlannedTrip
from experiments.output.traffic_words import counted, why_no_queue
from experiments.pipeline.episodes import drive_episodes
from experiments.pipeline.planning import Plans
from experiments.workers import InProcess
from scenarios.city import City
from scenarios.roads import RoadGraph
from scenarios.settings.scenario import Scenario
from scenarios.settings.spots import clock_of
from sim.jams.calendar import DatedJam
from sim.jams.record import JamRecord
from sim.runs import RunSpec
from sim.traffic.city_traffic import CityTraffic


def try_placed_jams(
    city: City, scenario: Scenario, traffic: CityTraffic, calendar: Sequence[DatedJam], plans: Plans
) -> Iterator[str]:
    """SUMO drives each jam's first episode, a weekday's if it has one."""
    tests = [trip for trip in plans if trip.day >= scenario.days.history] if scenario.jams.placed else []
    for number in range(len(scenario.jams.placed)):
        own = [dated for dated in calendar if dated.placed == number]
        jam, run, days = own[0].jam, own[0].days, {day for dated in own for day in dated.days.days}
        (episode,) = drive_episodes(city, [RunSpec.of(scenario, traffic, run, [jam])], InProcess())
        (record,) = episode.jams()
        shut = f" of {counted(jam.lanes, 'lane')} in {city.roads.lanes[jam.edge]}" * (jam.kind == "lane_closure")
        yield (
            f"jam {number}, a {jam.kind.replace('_', ' ')}{shut}, stands from {clock_of(jam.start_s)} to "
            f"{clock_of(jam.end_s)} on {counted(len(days), 'test day')}"
        )
        outcome = (
            f"it queues, up to {record.reach_m.max():,.0f} m: the demand is {record.demand_per_h:,.0f} cars an hour, "
            f"and {record.passed_per_h:,.0f} pass"
            if record.reach_m.any()
            else f"it makes no queue: {why_no_queue(record, traffic.day)}"
        )
        yield f"  in a trial of {scenario.days.date_of(run.days[0])}, {outcome}"
        passing = [trip for trip in tests if jam.edge in trip.route]
        in_time = [trip for trip in passing if trip.day in days and _comes_in_time(city.roads, trip, record)]
        yield f"  passing while it stands, which is what as_driven scores: {_who(in_time)}"
        yield f"  passing at any time of the test days, which is what every_trip scores: {_who(passing)}"


def _comes_in_time(roads: RoadGraph, trip: PlannedTrip, record: JamRecord) -> bool:
    due_s = trip.depart_s + roads.travel_s[trip.route[: trip.route.tolist().index(record.jam.edge) + 1]].sum()
    return bool(record.jam.start_s <= due_s < record.dissolved_s)


def _who(trips: Sequence[PlannedTrip]) -> str:
    return f"{counted(len({trip.driver for trip in trips}), 'driver')} on {counted(len(trips), 'trip')}"
