"""Picture files in and out. Inside the program a picture is upright 8-bit sRGB, as a Pillow RGB or RGBA image."""
