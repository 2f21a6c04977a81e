"""The world as data: records, roads, maps, places, settings and traces."""
