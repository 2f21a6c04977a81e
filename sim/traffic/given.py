"""The traffic that a user gives, worked out once and cached like a map's own."""

import gzip
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree as ET

import pandas as pd

from scenarios.city import City
from scenarios.demand.counts import read_counts
from scenarios.demand.matrices import read_matrices
from scenarios.errors import InputError, blaming
from scenarios.network.packed_files import top_elements
from scenarios.network.parts import NetworkParts
from scenarios.runtime import cache
from sim.traffic.capacity import Junctions
from sim.traffic.city_traffic import CityTraffic, traffic_folder
from sim.traffic.from_counts import counted_traffic, hourly_counts
from sim.traffic.from_matrix import matrix_traffic
from sim.traffic.from_scenario import scenario_traffic

log = logging.getLogger(__name__)


def given_traffic_folder(city: City, od: Sequence[Path], counts: Sequence[Path]) -> Path:
    for key, files in (("od", od), ("counts", counts)):
        for file in (file for file in files if not file.is_file()):
            raise InputError(f"background.{key}: there is no file {file}. Check its path.")
    work = partial(_work_out, city, od, counts)
    return cache.cached_folder(cache.entry_for("traffic", work), work)


def flows_of(traffic: CityTraffic) -> pd.DataFrame:
    """Wanted against simulated. Empty unless there are counts or a matrix."""
    return cache.read_record(traffic.folder / "flows") if (traffic.folder / "flows").exists() else pd.DataFrame()


def _work_out(city: City, od: Sequence[Path], counts: Sequence[Path], folder: Path) -> None:
    with blaming("background.od"):
        matrix = read_matrices(od, city.roads) if od else []
    with blaming("background.counts"):
        wanted = hourly_counts(city.roads, read_counts(counts, city.roads))
    network, flows = gzip.decompress(city.network.read_bytes()), None
    with TemporaryDirectory() as name:
        scratch = Path(name)
        if city.sumo:
            log.info("Running the SUMO scenario once, to see where its traffic goes")
            with blaming("map.sumo"):
                day = scenario_traffic(city, _junctions(city, network), scratch)
        elif matrix:
            with blaming("background.od"):
                day, flows = matrix_traffic(city, _junctions(city, network), matrix, scratch)
        else:
            day = CityTraffic(traffic_folder(city)).usual
        if wanted:
            with blaming("background.counts"):
                day, flows = counted_traffic(city, day, wanted, scratch)
    if flows is not None:
        cache.write_record(folder / "flows", flows)
        cache.write_record(folder / "network", NetworkParts.of(network))
    cache.write_record(folder, day)


def _junctions(city: City, network: bytes) -> Junctions:
    """As in SUMO, a signal runs the program that is loaded last."""
    net = ET.fromstring(network)
    for file in (city.sumo.folder / name for name in city.sumo.facts.without_demand) if city.sumo else ():
        net.extend(one for one in top_elements(file) if one.tag == "tlLogic" and one.find("phase") is not None)
    return Junctions.read(net, city.roads)
