"""The report of a simulation or a replay."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

from experiments.output.results import Results
from experiments.pipeline.evaluation import Evaluation
from experiments.report.forecast_sections import forecasts_section, warnings_section
from experiments.report.jam_section import jam_section
from experiments.report.page import Page, Section, write_page
from experiments.report.repeat_section import repeat_section
from experiments.report.score_sections import differences_section, leads_section, scores_section
from experiments.report.trace_account import account_section
from experiments.report.trip_viewer.section import trip_viewer_section
from experiments.report.verdict import against_silence, is_weighted, verdict
from experiments.workers import Workers
from scenarios.settings.maps import MapSettings


def write_report(
    results: Results, evaluation: Evaluation, folder: Path, workers: Workers, extra: Sequence[Section] = ()
) -> None:
    """Write report.html and figures/. A job's `extra` sections follow the scores and their differences."""
    with workers.progress.stage("report"):
        write_page(_page(results, evaluation, workers, extra), folder, workers)


def _page(results: Results, evaluation: Evaluation, workers: Workers, extra: Sequence[Section]) -> Page:
    run, city = results.run, evaluation.context.study.city
    area = MapSettings(**run["settings"]["map"])
    zone = _zone_name(area.time_zone or city.time_zone)
    sections = [
        account_section(run, zone),
        scores_section(results),
        differences_section(results),
        *extra,
        leads_section(results),
        jam_section(results, evaluation, area.credit, zone),
        trip_viewer_section(results, evaluation, workers, area.credit, zone),
        warnings_section(results),
        forecasts_section(results),
        repeat_section(run, city),
    ]
    finding = " ".join([verdict(results), *against_silence(results)])
    return Page(f"Queue warnings: {run['settings']['name']}", _subtitle(results), finding, sections, area.credit)


def _zone_name(key: str) -> str:
    """Etc/GMT+2 lies two hours behind UTC, which few readers would guess."""
    return str(timezone(datetime.now(ZoneInfo(key)).utcoffset() or timedelta())) if key.startswith("Etc/") else key


def _subtitle(results: Results) -> str:
    run, first = results.run, results.scores.iloc[0]
    settings, days = run["settings"], run["settings"]["days"]
    facts = [
        settings["description"].rstrip("."),
        "Real traces"
        if "traces" in run
        else f"Simulated: {days['history']} days of history and {days['test']} of tests",
        f"Drivers tested: {run['drivers']['tested']:,}; lead: {settings['warning']['lead_s']:g} s",
        f"Meetings with a queue{', weighted' * is_weighted(results)}: {first['correct'] + first['too_late']:,.0f} "
        f"scored, and {first['unwarnable']:,.0f} more that came too suddenly for any warning",
    ]
    return " ".join(f"{fact}." for fact in facts if fact)
