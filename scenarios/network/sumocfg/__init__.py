"""A user's own SUMO scenario: reading its configuration, and keeping a copy that is safe to run."""
