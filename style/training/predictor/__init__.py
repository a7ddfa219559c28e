"""Trains the predictor. `python -m models.train_predictor` runs it."""
