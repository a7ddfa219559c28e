"""The studio: a local page and its HTTP routes, built on the public API alone."""
