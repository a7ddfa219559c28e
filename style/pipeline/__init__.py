"""One image in, one image out."""
