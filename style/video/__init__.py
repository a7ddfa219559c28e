"""Moving pictures: clips, animated picture files and numbered frames."""
