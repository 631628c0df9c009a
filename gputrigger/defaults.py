"""Defaults that the command line shows without importing the code that uses them."""

BATCH_EVENTS = 2500  # about 25 MB at Run 3 occupancy
RATE_BUDGET = 100e3  # Hz
PURITY, BACKGROUND_MUONS = 0.7, 0.02  # of simulated calibration samples
