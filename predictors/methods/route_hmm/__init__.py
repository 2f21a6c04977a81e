"""Predicting the whole route: an HMM over sets of routes, and the baseline that its paper compares it with."""

from predictors.methods.route_hmm.froehlich_krumm import FroehlichKrumm
from predictors.methods.route_hmm.predictor import RouteHmm

__all__ = ["FroehlichKrumm", "RouteHmm"]
