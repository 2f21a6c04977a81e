"""The destination from a window of raw fixes, by a BiLSTM with attention or one of its five simpler variants."""

from predictors.methods.coordinate_bilstm.predictor import CoordinateBilstm

__all__ = ["CoordinateBilstm"]
