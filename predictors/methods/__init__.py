"""One module for each method of forecasting."""
