"""A user's SUMO scenario, copied into the cache with all that it reads."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import cast
from xml.etree import ElementTree as ET

from scenarios.errors import InputError
from scenarios.network.packed_files import top_elements
from scenarios.network.sumocfg.configuration import Configuration, named_file, seconds
from scenarios.network.sumocfg.rewriting import Contents, Rewriter, scan, vehicle_classes
from scenarios.runtime import cache

_CONFIGURATION = "scenario.sumocfg"
_STUCK_S = 300


@dataclass(frozen=True)
class ScenarioFacts:
    """Files are named within the copy's folder."""

    network: str
    routes: list[str]
    additionals: list[str]
    without_demand: list[str]
    """The additional files again, for days on which the drivers are alone."""
    options: dict[str, str]
    begin_s: int
    end_s: int
    """Of the last departure."""
    classes: dict[str, str]
    """Of the vehicle types."""
    notes: list[str]


@dataclass(frozen=True)
class SumoScenario:
    """A handle on the copy. It needs no file from outside its folder, and writes none."""

    folder: Path

    @property
    def facts(self) -> ScenarioFacts:
        return _facts(self.folder)

    @property
    def configuration(self) -> Path:
        return self.folder / _CONFIGURATION

    @property
    def files(self) -> list[Path]:
        """The route and additional files."""
        return sorted(self.folder.glob("given-*"))

    @property
    def all_files(self) -> list[Path]:
        return [self.configuration, self.folder / self.facts.network, *self.files]


@lru_cache(maxsize=2)
def _facts(folder: Path) -> ScenarioFacts:
    return cast("ScenarioFacts", cache.read_record(folder))


def copy_scenario(configuration: Configuration) -> SumoScenario:
    files = list(dict.fromkeys((*configuration.additional_files, *configuration.route_files)))
    contents, read_by = [], []
    for own in files:  # which grows by what they read
        contents.append(cache.cached(cache.entry_for("sumo-files", scan, own), partial(scan, own)))
        named = {name: named_file(name, own) for name in contents[-1].names}
        files += [other for other in dict.fromkeys(named.values()) if other not in files]
        read_by.append({name: files.index(other) for name, other in named.items()})
    work = partial(_copy, configuration, files, contents, read_by)
    return SumoScenario(cache.cached_folder(cache.entry_for("sumo-scenarios", work), work))


def write_options(path: Path, options: Mapping[str, object]) -> None:
    """As a .sumocfg. An empty value is left out."""
    config = ET.Element("configuration")
    for name, value in options.items():
        if value != "":
            ET.SubElement(config, name, value=str(value))
    ET.indent(config)
    ET.ElementTree(config).write(path, encoding="utf-8")


def _copy(
    given: Configuration, files: Sequence[Path], contents: list[Contents], read_by: Sequence[Mapping[str, int]],
    folder: Path,
) -> None:  # fmt: skip
    classes = vehicle_classes(contents)
    rewriter = Rewriter(given.begin_s, given.end_s, sorted(classes))
    for number, file in enumerate(files):
        for with_demand in (True,) if file in given.route_files else (True, False):
            renamed = {name: _name(other, with_demand) for name, other in read_by[number].items()}
            rewriter.copy(file, folder / _name(number, with_demand), renamed, with_demand=with_demand)
    if rewriter.last_departure_s is None:
        raise InputError(
            f"no vehicle of the scenario departs between its begin and its end. Name your demand under route-files, or "
            f"give {given.network.name} as map.network, which gets a traffic of its own."
        )
    network = f"network.net.xml{given.network.suffix if given.network.suffix == '.gz' else ''}"
    shutil.copy(given.network, folder / network)
    routes, additionals, without_demand = (
        [_name(files.index(file), with_demand) for file in dict.fromkeys(own)]
        for own, with_demand in (
            (given.route_files, True),
            (given.additional_files, True),
            (given.additional_files, False),
        )
    )
    begin_s, end_s = int(given.begin_s), min(int(rewriter.last_departure_s) + 1, int(given.end_s))
    inputs = {"net-file": network, "route-files": ",".join(routes), "additional-files": ",".join(additionals)}
    write_options(folder / _CONFIGURATION, inputs | given.options | {"begin": begin_s, "end": end_s})
    notes = [f"ignored options of the SUMO scenario: {', '.join(given.ignored)}"] if given.ignored else []
    if stuck := _stuck_signals([given.network, *given.additional_files]):
        notes.append(f"signals that hold a phase for {_STUCK_S} s or more, at which drivers' trips are lost: {stuck:,}")
    facts = ScenarioFacts(network, routes, additionals, without_demand, given.options, begin_s, end_s, classes, notes)
    cache.write_record(folder, facts)


def _stuck_signals(files: Sequence[Path]) -> int:
    """Some scenarios leave their signals to a script or a player. Each runs the program that is loaded last."""
    longest_s = {
        program.get("id"): max(durations_s)
        for file in files
        for program in top_elements(file)
        if program.tag == "tlLogic"
        and (durations_s := [seconds(phase.get("duration", "")) or 0 for phase in program.findall("phase")])
    }
    return sum(duration_s >= _STUCK_S for duration_s in longest_s.values())


def _name(number: int, with_demand: bool) -> str:
    return f"given-{number}{'' if with_demand else '-no-demand'}.xml.gz"
