"""Holding the simulation against real drivers: their habits, and the order of predictors."""
