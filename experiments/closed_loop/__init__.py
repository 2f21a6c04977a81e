"""The closed loop: predictors run while SUMO drives, and each run is paired with the same days unwarned."""
