"""Wiring and judging: commands, stages, scoring and statistics."""
