"""The congestion estimate, and what warnings were worth."""
