"""The world as data: records, roads, maps, places, settings and traces."""

PACKAGES = ("agents", "experiments", "predictors", "scenarios", "sim")
"""All of queuecast."""
