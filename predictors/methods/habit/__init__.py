"""Our own predictor: a driver's habits, the fleet's and the map, weighed by small networks."""

from predictors.methods.habit.predictor import Habit

__all__ = ["Habit"]
