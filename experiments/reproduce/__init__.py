"""The published studies, run again: `python -m experiments.reproduce STUDY`."""
