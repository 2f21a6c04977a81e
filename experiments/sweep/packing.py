"""From cells to jobs: checking all that can be checked before any work, and enclosing the files that they read."""

import logging
from collections.abc import Callable, Iterable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from agents.commute import find_commutes
from experiments.jobs.predictor_specs import check_predictors
from experiments.jobs.real_traces import chosen_cleaning
from experiments.pipeline.pinning import is_reusable
from experiments.scoring.rules import Grid
from experiments.sweep.jobs import Job, replace_all
from experiments.sweep.parcels import Enclosed, Parcel
from experiments.sweep.plug_ins import installed_code, pack_predictors, versions_in_copy
from experiments.sweep.sweep_file import Sweep, SweepCell
from predictors.harness.registry import DEFAULT
from predictors.harness.time_limit import call_limit_s
from scenarios.city import build_city, map_file
from scenarios.errors import InputError, blaming
from scenarios.network.sumocfg.configuration import read_configuration
from scenarios.network.sumocfg.scenario import copy_scenario
from scenarios.settings.warning import WarningSettings
from scenarios.sites.jam_sites import placed_sites
from scenarios.traces import cleaning_rules, find_files, skipped_note


class Packer:
    """Makes a sweep's jobs, and keeps the parcels that they need."""

    def __init__(self, sweep: Sweep) -> None:
        self.parcels: dict[str, Parcel] = {}
        self._sweep = sweep
        self._enclosed: dict[Path, Enclosed] = {}
        written = sweep.settings.predictors or DEFAULT
        cells = [*sweep.cells, *filter(None, [sweep.tuning])]
        with chdir(sweep.path.parent), blaming(sweep.path):
            sound, failures = check_predictors(written, WarningSettings())
            if failures:
                raise InputError("\n".join(failures.values()))
            self.predictors, plug_ins = pack_predictors(sweep, written)
            for warning in {cell.scenario.warning for cell in cells if cell.scenario.warning.carry_from}:
                check_predictors(self.predictors, warning)
            self._traces = self._enclose_traces(sweep.traces) if sweep.traces else None
        self.parcels[plug_ins.key] = plug_ins
        self._folder = Enclosed(plug_ins.key, sweep.path.parent.relative_to(plug_ins.root).as_posix())
        self._code = installed_code(self.predictors)
        specs = dict(zip(self.predictors, (checked.spec for checked in sound), strict=True))
        declaring = [name for name, spec in specs.items() if spec.version and is_reusable(spec)]
        with blaming(sweep.path):
            self._declared = versions_in_copy(declaring, plug_ins, self._folder.name)
        self._command_id = "" if all(map(is_reusable, specs.values())) else uuid4().hex
        for cell in cells:
            with blaming(f"{sweep.path}, {cell}"):
                self._check(cell)

    def job(self, cell: SweepCell, rules_from: Path | None = None) -> Job:
        scenario, request = self._scenario(cell), replace(cell.request, predictors=self.predictors)
        if rules_from:
            scenario["warning"]["carry_from"] = self._enclose_input(rules_from)
            request = replace(request, settings={**request.settings, "warning.carry_from": str(rules_from)})
        return Job(
            request, scenario, self._traces, self._sweep.settings.closed_loop, self._folder, self._code,
            self._declared, self._command_id, call_limit_s(),
        )  # fmt: skip

    def _check(self, cell: SweepCell) -> None:
        scenario, tuning = cell.scenario, self._sweep.tuning
        self._scenario(cell)
        if self._traces:
            cleaning_rules(chosen_cleaning(scenario.replay))
        elif scenario.jams.placed or scenario.drivers.named:
            placed_sites(roads := build_city(scenario.map).roads, scenario.jams)
            find_commutes(roads, scenario.drivers)
        if tuning and scenario.warning.lead_s not in (leads_s := Grid.of(tuning.scenario.warning).leads_s):
            raise InputError(
                f"[freeze] gives rules only for leads of {', '.join(f'{lead_s:g}' for lead_s in sorted(leads_s))} s. "
                "Use those leads, or tune in each cell."
            )

    def _scenario(self, cell: SweepCell) -> dict[str, Any]:
        keys, area = cell.scenario.model_dump(), cell.scenario.map
        if (area.place or area.box) and not area.file:
            keys["map"]["osm"] = map_file(area)  # one download, so that all machines have the same map
        if area.sumo:  # its copy needs no file from outside its folder
            copy = copy_scenario(read_configuration(area.sumo))
            keys["map"]["sumo"] = self._enclose(copy.configuration, copy.folder, lambda: copy.all_files)
        return dict(replace_all(keys, Path, self._enclose_input))

    def _enclose_input(self, path: Path) -> Enclosed:
        """A file, or the tables of an output folder."""
        if path.is_dir():
            return self._enclose(path, path, lambda: [path / "run.json", *path.glob("*.csv")])
        return self._enclose(path, path.parent, lambda: [path])

    def _enclose_traces(self, path: Path) -> Enclosed:
        if (files := find_files(path)).skipped:  # the cells never see these
            logging.getLogger(__name__).info(skipped_note(files, files.skipped))
        # The two folders above a trace can name its driver.
        return self._enclose(path, path.parent.parent.parent, lambda: find_files(path).readable)

    def _enclose(self, path: Path, root: Path, files: Callable[[], Iterable[Path]]) -> Enclosed:
        if path not in self._enclosed:
            parcel = Parcel.of(root, files)
            self.parcels.setdefault(parcel.key, parcel)
            self._enclosed[path] = Enclosed(parcel.key, path.relative_to(root).as_posix())
        return self._enclosed[path]
