"""Running a model over sequences."""
