"""The next point of interest and the time of arrival, by the HMM of the Borlänge study."""

from predictors.methods.poi_hmm.predictor import PoiHmm

__all__ = ["PoiHmm"]
