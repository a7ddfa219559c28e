"""Paint photos, folders or videos in a learned style. See --help."""

import sys

from style.cli import main

if __name__ == "__main__":
    sys.exit(main(command="generate"))
