"""The trigger in float64 NumPy, written to be read. It shares no code with the kernels."""
