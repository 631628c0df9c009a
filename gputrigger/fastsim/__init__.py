"""Fast simulation with trained generators: sampling, and judging the samples. Nothing here imports PyTorch."""
