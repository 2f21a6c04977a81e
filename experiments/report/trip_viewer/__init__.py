"""The data behind the report's trip viewer, which plays single encounters on the map."""
