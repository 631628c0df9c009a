"""Loops and memory layout for the CPU. Every kernel runs on one thread and releases the GIL."""
