"""Finding a predictor by its name, running it, and checking it against the contract."""
