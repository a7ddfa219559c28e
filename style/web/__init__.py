"""The studio: a local page and its HTTP routes. It paints and trains only through the API."""
