"""Real GNSS traces: reading their files, cleaning them, and checking that they lie on a map."""

from scenarios.traces.cleaning import CLEANINGS, Cleaning, steps_m
from scenarios.traces.copies import without_copies
from scenarios.traces.files import find_files
from scenarios.traces.placement import check_placement
from scenarios.traces.reading import cleaning_rules, read_traces, skipped_note
from scenarios.traces.records import Trace, Traces

__all__ = [
    "CLEANINGS",
    "Cleaning",
    "Trace",
    "Traces",
    "check_placement",
    "cleaning_rules",
    "find_files",
    "read_traces",
    "skipped_note",
    "steps_m",
    "without_copies",
]
