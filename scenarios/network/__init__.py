"""SUMO's files and programs: networks, route files and whole scenarios."""
