"""Learn a new style from one painting. See --help."""

import sys

from style.cli import main

if __name__ == "__main__":
    sys.exit(main(command="train"))
