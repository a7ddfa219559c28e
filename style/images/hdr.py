"""Tone-maps HDR pictures (PQ and HLG, as in ITU-R BT.2100) to sRGB.

Transfer curves and primaries go by their codes in ITU-T H.273, which HEIF, AVIF and FFmpeg share.
"""

import numpy as np

PQ, HLG = 16, 18
SRGB, BT2020, DISPLAY_P3 = 1, 9, 12
# The xy of red, green and blue.
PRIMARIES = {
    SRGB: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)),
    BT2020: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),
    DISPLAY_P3: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),
}
D65 = (0.3127, 0.329)
_WHITE_NITS = 203  # of a white wall or a sheet of paper (BT.2408)
_KNEE = 0.6  # light up to this share of white stays as it is; the rest of the range holds all that is brighter


def tone_mapped(codes: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Turns RGB code values into sRGB ones. Both are floats from 0 to 1, of shape (..., 3).

    `transfer` is PQ or HLG. Unknown `primaries` are taken as BT.2020.
    """
    codes = np.clip(codes, 0, 1, dtype=np.float32)
    to_xyz = _to_xyz(PRIMARIES.get(primaries, PRIMARIES[BT2020]))
    nits = _pq_nits(codes) if transfer == PQ else _hlg_nits(codes, to_xyz[1])
    light = np.maximum(nits @ (np.linalg.solve(_to_xyz(PRIMARIES[SRGB]), to_xyz).T / _WHITE_NITS), 0)
    # All three channels are scaled alike, which keeps the hue.
    peak = np.maximum(np.maximum(light[..., :1], light[..., 1:2]), np.maximum(light[..., 2:], _KNEE))
    light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
    return srgb_codes(light)


def srgb_codes(light: np.ndarray) -> np.ndarray:
    """sRGB's code values for linear light, both with white at 1."""
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _pq_nits(codes: np.ndarray) -> np.ndarray:
    power = codes ** (1 / 78.84375)
    return 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)


def _hlg_nits(codes: np.ndarray, luminance: np.ndarray) -> np.ndarray:
    """As on a display of 1,000 nits."""
    scene = np.where(codes < 0.5, codes * codes / 3, (np.exp((codes - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene * (scene @ luminance)[..., None] ** 0.2


def _to_xyz(primaries: tuple) -> np.ndarray:
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, D65)], np.float32).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])
