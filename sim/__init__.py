"""What happens on the road: SUMO, jams, queues, the jam feed and the GNSS receiver."""
