"""The closed loop's cached stages: incidents, what their cars know, and their runs."""
