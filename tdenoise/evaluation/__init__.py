"""Scoring results against references, and ablations. Needs the `train` extra."""
