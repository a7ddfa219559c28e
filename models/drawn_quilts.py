"""Quilts drawn by code, where patches of the painting will not do.

A photograph of an object may not be stored in pieces, and patches of a print show parts of its figures.
"""

import numpy as np

from style.predictor.quilt import as_levels

SIDE = 576


def _cells(count: int, jitter: float, power: float, bend: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A seamless Voronoi diagram of `count`² cells: each pixel's cell, and its distance from that cell's border.

    A `power` above 2 squares the cells off, and `bend` makes their rows wave by that many pixels.
    """
    random, step = np.random.default_rng(seed), SIDE / count
    y, x = np.mgrid[:SIDE, :SIDE] * (2 * np.pi / SIDE)
    waves = np.sin(2 * x + y) + 0.5 * np.sin(3 * x - 2 * y + 1), 0.5 * np.sin(x + 2 * y + 2)
    places = (np.mgrid[:SIDE, :SIDE] + bend * np.array(waves)) / step
    centres = 0.5 + jitter * random.uniform(-0.5, 0.5, (2, count, count))
    centres[1] += random.uniform(-0.5, 0.5, (count, 1))  # rows start at different places, like courses of bricks
    cells, distances = [], []
    for offset in np.ndindex(5, 5):
        near = np.floor(places).astype(int) + np.reshape(offset, (2, 1, 1)) - 2
        row, column = near % count
        cells.append(row * count + column)
        distances.append((abs(near + centres[:, row, column] - places) ** power).sum(0) ** (1 / power))
    first, second = np.sort(distances, 0)[:2]
    return np.choose(np.argmin(distances, 0), cells), (second - first) * step / 2


def _pieces(cells: np.ndarray, inset: np.ndarray, gap: float, tone: float, hue: float) -> np.ndarray:
    """Pieces of varying tone and hue, with dark joints `gap` pixels wide."""
    random = np.random.default_rng(1)
    levels = random.standard_normal((cells.max() + 1, 4)) * (tone, hue, hue, hue)
    levels[:, 1:] -= levels[:, 1:].mean(1, keepdims=True)
    inside = (inset - gap / 2 + 0.5).clip(0, 1)[..., None]
    detail = inside * levels[cells] - (1 - inside) * (1, 0, 0, 0)
    detail[..., 0] += 0.03 * random.standard_normal(cells.shape)
    return as_levels(detail - detail.mean((0, 1)))


def tesserae() -> np.ndarray:
    return _pieces(*_cells(52, 0.3, 4, 13, seed=0), gap=1.3, tone=0.3, hue=0.1)


def leaded_glass() -> np.ndarray:
    return _pieces(*_cells(15, 0.9, 2, 14, seed=0), gap=2.8, tone=0.16, hue=0.16)


def engraved_lines() -> np.ndarray:
    """Long parallel lines that wave gently, crossed here and there by lighter ones."""
    y, x = np.mgrid[:SIDE, :SIDE] * (2 * np.pi / SIDE)
    first = np.sin(84 * y + 37 * x + 6 * np.sin(3 * x + y) + 2 * np.sin(5 * x - 2 * y + 1))
    second = np.sin(77 * x - 49 * y + 4 * np.sin(x + 3 * y + 2))
    crossed = 0.35 + 0.1 * np.sin(2 * x - y) * np.sin(x + 2 * y)
    detail = np.zeros((SIDE, SIDE, 4))
    detail[..., 0] = first + crossed * second + 0.1 * np.random.default_rng(0).standard_normal(x.shape)
    return as_levels(detail)


def facets() -> np.ndarray:
    """Overlapping triangles, each shaded from light to dark."""
    random, detail = np.random.default_rng(0), np.zeros((SIDE, SIDE, 4))
    places = np.mgrid[:SIDE, :SIDE].transpose(1, 2, 0)
    for _ in range(420):
        offsets = (places - random.uniform(0, SIDE, 2) + SIDE / 2) % SIDE - SIDE / 2
        angles = random.uniform(0, 2 * np.pi) + np.array([0, 2.1, 4.2]) + random.uniform(-0.5, 0.5, 3)
        size = random.uniform(12, 32)
        towards_sides = offsets @ np.array([np.cos(angles), np.sin(angles)])
        inside = (size - towards_sides.max(2)).clip(0, 1)[..., None]
        tone = random.choice([-1, 1]) * np.exp((towards_sides[..., :1].clip(max=size) - size) / (1.2 * size))
        hue = 0.2 * random.standard_normal(3)
        face = np.dstack([tone + 0.2 * random.standard_normal(), np.broadcast_to(hue - hue.mean(), (SIDE, SIDE, 3))])
        detail += inside * (face - detail)
    detail[..., 0] += 0.03 * random.standard_normal((SIDE, SIDE))
    return as_levels(detail - detail.mean((0, 1)))
