"""Benchmarks of the user's machine. Every contender's answers are checked before it is timed."""
