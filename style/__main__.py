"""Lets `python -m style` run the commands."""

import sys

from style.cli import main

if __name__ == "__main__":
    sys.exit(main())
