"""How near two pictures are."""

import math

import numpy as np


def psnr(a: object, b: object) -> float:
    """Peak signal-to-noise ratio of two 8-bit pictures."""
    difference = np.subtract(np.asarray(a), np.asarray(b), dtype=np.float32)
    error = np.mean(difference * difference, dtype=float)
    return 10 * math.log10(255**2 / error) if error else math.inf
