"""The data behind the report's replay on the map."""
