"""Jams: where they are put, what they do to the road, and the queues that they cause."""
