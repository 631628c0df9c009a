"""Loops, memory layout and launches for CUDA. Importing these modules needs numba-cuda."""
