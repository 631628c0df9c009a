"""The HTML report: sums that stream over the outputs, the numbers made from them, and their plots."""
