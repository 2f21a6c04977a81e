"""The map matcher: from fixes to a path on the road graph, without seeing the future."""

from predictors.matching.match import Match, matched_trip, progress_calls
from predictors.matching.matcher import Matcher, TripMatcher
from predictors.matching.offline import MatchedPiece

__all__ = ["Match", "MatchedPiece", "Matcher", "TripMatcher", "matched_trip", "progress_calls"]
