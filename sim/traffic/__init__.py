"""The city's own traffic: its trips and routes, how it slows the roads, and the cars that come near a queue."""
