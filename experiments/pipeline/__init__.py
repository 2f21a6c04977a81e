"""The cached stages between a scenario and its scores."""
