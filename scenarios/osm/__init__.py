"""From OpenStreetMap to a SUMO network."""
