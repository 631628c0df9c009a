"""Each formula once, as a plain function that compiles for the CPU and for CUDA."""
