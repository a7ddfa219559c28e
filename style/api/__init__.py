"""The public API. The command line and the studio paint and train only through it."""
