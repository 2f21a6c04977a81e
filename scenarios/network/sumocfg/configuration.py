"""What a .sumocfg says."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree as ET

lazy from sumolib.miscutils import parseTime

from scenarios.demand.periods import DAY_S
from scenarios.errors import InputError
from scenarios.network.packed_files import top_elements
from scenarios.network.sumo_programs import run_program

_TIME = r"-?(\d+\.?\d*|\.\d+)(e\+?\d+)?|(\d+:){2,3}\d+\.?\d*"
_READ_HERE = ("net-file", "route-files", "additional-files", "begin", "end")
# These decide only what is written or shown, or how SUMO is started.
_UNUSED_TOPICS = ("configuration", "output", "report", "traci_server", "random_number", "gui_only")
_UNUSED = re.compile(r".*\.(output|file)|astar\..*-distances|.*threads|route-steps")
# These would take the drivers' cars or a queue's off the road, or need files that are not copied.
_IGNORED = re.compile(
    r"time-to-teleport.*|collision\..*|max-depart-delay|max-num-teleports|meso.*|load-state.*|weight-files"
    r"|phemlight-path|device\.fcd-replay\..*"
)


@dataclass(frozen=True)
class Configuration:
    """Times are seconds on the scenario's clock, of which only the first day is used."""

    network: Path
    route_files: tuple[Path, ...]
    additional_files: tuple[Path, ...]
    begin_s: float
    end_s: float
    options: dict[str, str]
    """The others that decide how vehicles drive."""
    ignored: tuple[str, ...]


def read_configuration(file: Path) -> Configuration:
    if not file.is_file():
        raise InputError(f"there is no file {file}. Check its path.")
    known, given = _options_of_sumo(), {}
    for element in (inner for top in top_elements(file) for inner in top.iter()):
        name, topic = known.get(element.tag, (element.tag, ""))
        value = element.get("value") or element.get("v") or (element.text or "").strip()
        if value and topic not in _UNUSED_TOPICS and not _UNUSED.fullmatch(name):
            given[name] = os.path.expandvars(value)

    def files(option: str) -> tuple[Path, ...]:
        names = filter(None, map(str.strip, given.get(option, "").split(",")))
        return tuple(named_file(unquote(name), file) for name in names)

    if len(networks := files("net-file")) != 1:
        raise InputError(f"{file} must name one net-file. Give the .sumocfg with which you start sumo.")
    begin_s, end_s = (seconds(given.get(option, "0")) for option in ("begin", "end"))
    if begin_s is None or end_s is None:
        raise InputError(f"{file} has a begin or an end that is no time. Write seconds, or 07:30:00.")
    if begin_s >= DAY_S:
        raise InputError(f"{file} begins at second {begin_s:,.0f}. Only a first day is used: begin before {DAY_S:,}.")
    ignored = tuple(name for name in given if name not in known or _IGNORED.fullmatch(name))
    options = {name: value for name, value in given.items() if name not in (*_READ_HERE, *ignored)}
    if 1000 % max(1, round(1000 * (seconds(options.get("step-length", "1")) or 1))):
        raise InputError(
            f"{file} has a step-length of {options['step-length']}, but cars are read at every full second. "
            "Choose one that divides a second, such as 1, 0.5 or 0.2."
        )
    end_s = end_s if 0 < end_s < DAY_S else DAY_S
    return Configuration(networks[0], files("route-files"), files("additional-files"), begin_s, end_s, options, ignored)


@cache
def _options_of_sumo() -> dict[str, tuple[str, str]]:
    """For each spelling of an option, its usual name and its topic."""
    template = ET.fromstring(run_program("sumo", ["--save-template", "stdout"], Path(), "SUMO does not start"))
    return {
        spelling: (option.tag, topic.tag)
        for topic in template
        for option in topic
        for spelling in (option.tag, *option.get("synonymes", "").split())
    }


def named_file(name: str, by: Path) -> Path:
    """A path in a SUMO file is relative to that file."""
    file = (by.parent / name.replace("\\", "/")).resolve()
    if not file.is_file():
        raise InputError(f"{by} names {name}, but there is no file {file}. Put it there, or mend the name.")
    return file


def seconds(text: str) -> float | None:
    """SUMO's times are seconds, or like 15:30:00. A word, such as `triggered`, is none."""
    return float(parseTime(text)) if re.fullmatch(_TIME, text.strip()) else None
