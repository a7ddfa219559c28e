"""Trains the base network of each medium. `python -m models.train_media` runs it."""
