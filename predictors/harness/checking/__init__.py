"""Testing a predictor against the contract, one named property at a time."""
