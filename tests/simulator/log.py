"""What the simulated devices have done."""

import sys
from collections import Counter

FAULT_STATUS = 70
BAD_ADDRESS = "out of bounds, freed or wrong device"

launches = Counter()  # by the name of the kernel or product
replays = []  # for each launch of a graph, how many of the launches it made
faults = []
arithmetic = True  # without it, launches are only counted, which is enough to measure memory at full size


def fault(name, why):
    faults.append((name, why))
    sys.stderr.write(f"SIMULATOR FAULT in {name}: {why}\n")


def launched(name):
    """Counts a launch, and says whether to compute it."""
    launches[name] += 1
    return arithmetic
