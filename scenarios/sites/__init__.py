"""Where things lie on the roads: places, the map's gateways, and jams."""
