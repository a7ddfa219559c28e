"""Makes the colour table that holds a picture to a painting's colours.

A colour moves to the painting's tones and spread of hues, and is drawn towards its main colours. A relaxed optimal
transport (Cuturi, 2013) from the colours of photos at large sets how hard each of those pulls, so that all get used.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from style.pipeline.palette import Palette
from style.pipeline.skin import has_skin_colour
from style.predictor.bases import COLOUR_RANGE
from style.predictor.reader import typical_colours

_SIDE, _FINE_SIDE, _RAMP_SIDE = 29, 61, 17  # entries along each edge of a table
_SAMPLES = 12_000
_RANKS = np.linspace(0, 1, 41)
_ENDS = 0.002, 0.997  # the quantiles that count as a painting's darkest and lightest
_WHITE = 0.96  # a photo's tone from which on it takes the lightest
_TONE_REACH = 12  # in lightness, over which a painting's hue is averaged
_CAST = 0.7  # how much of that hue a grey takes
_SATURATIONS = 0.05, 2.4  # the least and the most by which hues are spread
_NEAR_GREY, _EXPANDED = 18, 0.4  # most of a photo is less colourful than this, and gains colour by this power
_RARE = 0.35  # a power below 1, so that rare colours get more than their share
_COMMON = 2  # and one above 1 for skin, which would otherwise take the red of a seal
_ROUNDS, _RELAXED = 25, 0.93
_SKY_SOFTNESS, _SKIN_SOFTNESS = 0.4, 0.25
_RIM_WIDTH = 3  # in lightness
_OWN_SKIN = 0.75  # how much of its own hue skin asks for
_SKIN_CHROMA = 26  # it may be this vivid in any painting
_SKIN_HUE = 1.7  # how many times more of its own hue skin keeps than other colours do
_USUAL_SKIN = 15, 19
_WARMTH = 3, 4  # of two colours as near to skin, the redder and yellower is the likelier
_CELL, _FEWEST = 10, 5e-5  # a painting has a colour if this share of its pixels lies in a cube of this side
_PARTS = 400  # of a table, each of whose distances stay in the cache
_TOLERANCE = 17  # in levels: how far from such a colour an entry may stay
_LIGHT_FIRST = np.array([1.7, 1, 1], np.float32)  # a wrong lightness costs a face more than a wrong hue


@dataclass(frozen=True)
class Transfer:
    """How closely a medium keeps to the painting's main colours."""

    colours: int
    softness: float  # of the choice among them; 0 would take only the nearest
    ranks: float  # how far tones take the painting's own distribution, and not only its range
    own_light: float  # how much of its lightness a colour keeps, against that of the main colour
    own_hue: float = 0
    skin: float = 1  # how far the colours of skin are spared the transport
    vividness: float = 1.2  # soft choices average hues, so they start further out
    lift: float = 1  # a power below 1 lightens shadows, so that outlines and dark faces show in them
    lightening: float = 1  # the power by which the base network has raised a photo's tones already


@dataclass(frozen=True)
class Steps:
    """Tones in planes. A network would blur their edges, and a table does not."""

    levels: tuple[float, ...]  # of lightness
    skin_levels: tuple[float, ...]  # with wider steps near white, where highlights would become blemishes
    share: float = 1  # the rest stays graded
    rim: float = 0  # how much darker a plane is at its edge
    skin_share: float = 1  # of the steps
    skin_evenness: float = 0  # how far its hues become one, so that a face does not take several inks


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """(count, 3) from (..., 3) in levels."""
    return cv2.cvtColor(rgb.reshape(1, -1, 3).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]


def _to_rgb(lab: np.ndarray) -> np.ndarray:
    return 255 * cv2.cvtColor(lab[None].astype(np.float32), cv2.COLOR_Lab2RGB)[0]


def _entries(side: int) -> np.ndarray:
    """(side³, 3): the colour that the network means by each entry of a table, in levels."""
    levels = 127.5 * (1 + np.linspace(-1, 1, side) / COLOUR_RANGE).clip(0, 2)
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), -1).reshape(-1, 3).astype(np.float32)


def _as_table(rgb: np.ndarray, side: int) -> np.ndarray:
    return np.rint(rgb).clip(0, 255).astype(np.uint8).reshape(side, side, side, 3)


def natural_table() -> np.ndarray:
    """Leaves the photo its own colours."""
    return _as_table(_entries(21), 21)  # an entry lies exactly at each end of the range


def in_steps(table: np.ndarray, steps: Steps) -> np.ndarray:
    """A finer table that first cuts lightness into steps, except in the colours of a sky, where they would be bands."""
    rgb = _entries(_FINE_SIDE)
    lab = to_lab(rgb)
    light = lab[:, 0].copy()
    change, on_skin = (_step_change(light, levels, steps.rim) for levels in (steps.levels, steps.skin_levels))
    skin = _may_be_skin(rgb, lab)
    lab[:, 1:] += (steps.skin_evenness * skin)[:, None] * (_USUAL_SKIN - lab[:, 1:])
    change += skin * (steps.skin_share * on_skin - change)
    lab[:, 0] += change * steps.share * (1 - _has_sky_colour(lab))
    places = 127.5 + COLOUR_RANGE * (_to_rgb(lab) - 127.5)
    looked_up = Palette(table)(Image.fromarray(np.rint(places).astype(np.uint8).reshape(_FINE_SIDE**2, -1, 3)))
    return _as_table(np.asarray(looked_up), _FINE_SIDE)


def _step_change(light: np.ndarray, levels: tuple[float, ...], rim: float) -> np.ndarray:
    """What takes each lightness to the nearest of `levels`."""
    borders = np.add(levels[1:], levels[:-1]) / 2
    step = np.searchsorted(borders, light)
    beyond = np.append(borders, np.inf)[step] - light  # pigment gathers just on the dark side of a border
    return np.take(levels, step) - rim * np.exp(-beyond / _RIM_WIDTH) - light


def ramp_table(colours: np.ndarray, paper_rank: float) -> np.ndarray:
    """For a drawing: from the darkest of `colours` to its paper, which lies at this quantile of lightness."""
    lab = _sample(colours)
    darkest, lightest, paper = np.quantile(lab[:, 0], (*_ENDS, paper_rank))
    grey = np.indices((_RAMP_SIDE,) * 3).mean(0).ravel() / (_RAMP_SIDE - 1)
    light = np.interp(grey, (0.05, 0.93, 1), (darkest, paper, (paper + lightest) / 2))
    return _as_table(_to_rgb(np.column_stack([light, _hue_by_light(lab, light, _TONE_REACH / 3)])), _RAMP_SIDE)


def colour_table(colours: np.ndarray, transfer: Transfer) -> np.ndarray:
    """For a painting whose pixels are `colours`, uint8 (count, 3)."""
    rgb, photos = _entries(_SIDE), to_lab(typical_colours())
    photos[:, 0] = 100 * (photos[:, 0] / 100) ** transfer.lightening
    lab, palette = to_lab(rgb), _MainColours(_sample(colours), photos, transfer)
    skin, sky = transfer.skin * _may_be_skin(rgb, lab)[:, None], _has_sky_colour(lab)[:, None]
    moved = palette.move(lab)
    # Hard choices would cut a graded sky into bands.
    drawn = palette.draw(moved, transfer.softness + sky * max(0, _SKY_SOFTNESS - transfer.softness))
    drawn[:, :1] += np.maximum(transfer.own_light, sky) * (moved - drawn)[:, :1]
    drawn[:, 1:] += transfer.own_hue * (moved - drawn)[:, 1:]
    own = palette.move(lab, by_rank=0.4)  # ranks would bleach a pale face in a pale painting
    own[:, 1:] += _OWN_SKIN * min(1, palette.saturation) * (_paler(lab[:, 1:] + _WARMTH, palette.chroma) - own[:, 1:])
    on_skin = palette.nearest_likely(own)
    on_skin += (own - on_skin) * (1, *[_SKIN_HUE * transfer.own_hue] * 2)
    return _as_table(_hold_to(colours, _to_rgb(drawn + skin * (on_skin - drawn))), _SIDE)


class _MainColours:
    """A painting's main colours. All colours here are Lab."""

    def __init__(self, painting: np.ndarray, photos: np.ndarray, transfer: Transfer) -> None:
        self._painting, self._photos, self._transfer = painting, photos, transfer
        free = _free_hues(painting)
        spread = _hue_spread(free)
        self.saturation = np.clip(transfer.vividness * spread / _hue_spread(_free_hues(photos)), *_SATURATIONS)
        self.chroma = max(_SKIN_CHROMA, 1.25 * float(np.quantile(np.hypot(*painting[:, 1:].T), 0.9)))
        self._photo_cast = _CAST * photos[:, 1:].mean(0)
        # Photos vary mostly from blue to orange. A painting's greens and violets are reached only by a stretch.
        stretch = _root(np.cov(_expand_hues(photos, self._photo_cast).T), -1) @ _root(np.cov(free.T), 1)
        self._stretch = self.saturation * stretch / np.sqrt(np.linalg.det(stretch))
        self._metric = np.array([1.1 / (painting[:, 0].std() + 4), *[1 / (spread + 2)] * 2], np.float32)
        self._main, counts = _clusters(painting * self._metric, transfer.colours)
        self._likelihood, shares = (counts**power / (counts**power).sum() for power in (_COMMON, _RARE))
        self._pull = shares
        distances = self._distances(self.move(photos))
        for _ in range(_ROUNDS):
            used = _choice(distances, max(transfer.softness, _SKIN_SOFTNESS), self._pull).mean(0)
            self._pull = shares * (self._pull / (used + 1e-4)) ** _RELAXED

    def move(self, lab: np.ndarray, by_rank: float = 1) -> np.ndarray:
        """Gives colours the painting's tones, its hue at each tone, and its spread about that."""
        ranks = _RANKS.clip(*_ENDS)
        ours, theirs = (np.quantile(each[:, 0], ranks) for each in (self._painting, self._photos))
        light = np.interp((lab[:, 0] / 100) ** self._transfer.lift, (0, _WHITE), ours[[0, -1]])
        light += by_rank * self._transfer.ranks * (np.interp(lab[:, 0], theirs, ours) - light)
        hues = _expand_hues(lab, self._photo_cast) @ self._stretch
        cast = np.interp(self.saturation, (_SATURATIONS[0], 1), (1, _CAST))  # two tones leave a grey no other hue
        return np.column_stack([light, hues + cast * _hue_by_light(self._painting, light, _TONE_REACH)])

    def draw(self, lab: np.ndarray, softness: np.ndarray) -> np.ndarray:
        return _choice(self._distances(lab), softness, self._pull) @ self._main / self._metric

    def nearest_likely(self, lab: np.ndarray) -> np.ndarray:
        return _choice(self._distances(lab), _SKIN_SOFTNESS, self._likelihood) @ self._main / self._metric

    def _distances(self, lab: np.ndarray) -> np.ndarray:
        return _squared_distances(lab * self._metric, self._main)


def _paler(hues: np.ndarray, most: float) -> np.ndarray:
    """Keeps hues below a chroma of `most`, so that skin by lamplight is no more vivid than the painting."""
    chroma = np.linalg.norm(hues, axis=1, keepdims=True) + 1e-3
    return hues * most * np.tanh(chroma / most) / chroma


def _expand_hues(lab: np.ndarray, cast: np.ndarray) -> np.ndarray:
    """(count, 2): hues less `cast`, with more colour near grey, where most of a photo lies."""
    hues = lab[:, 1:] - cast
    return hues * (_NEAR_GREY / (np.linalg.norm(hues, axis=1, keepdims=True) + 3)) ** _EXPANDED


def _root(covariance: np.ndarray, sign: int) -> np.ndarray:
    """Its square root, or with a `sign` of -1 the inverse of that. It is made a little rounder first."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * (values + 0.08 * values.sum() + 1) ** (sign / 2) @ vectors.T


def _sample(colours: np.ndarray) -> np.ndarray:
    return to_lab(colours[np.random.RandomState(0).randint(len(colours), size=_SAMPLES)])


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    points, others = points.astype(np.float32), others.astype(np.float32)
    return np.square(points).sum(1)[:, None] + points @ (-2 * others.T) + np.square(others).sum(1)


def _choice(distances: np.ndarray, softness: float | np.ndarray, pull: np.ndarray) -> np.ndarray:
    """For each row of squared distances, shares that add up to 1."""
    weights = np.exp(((distances.min(1, keepdims=True) - distances) / softness).clip(-60)) * pull
    return weights / weights.sum(1, keepdims=True)


def _clusters(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres that k-means finds, and how many points each has, plus 1."""
    cv2.setRNGSeed(0)
    rounds = cv2.TERM_CRITERIA_MAX_ITER, 8, 0.0
    _, labels, centres = cv2.kmeans(points, count, np.empty(0), rounds, 1, cv2.KMEANS_PP_CENTERS)
    return centres, np.bincount(labels[:, 0].astype(int), minlength=count) + 1


def _hue_by_light(lab: np.ndarray, light: np.ndarray, reach: float) -> np.ndarray:
    """(len(light), 2): the mean hue of the colours that are about that light."""
    tones = np.linspace(0, 100, 26, dtype=np.float32)
    means = _choice(np.square(tones[:, None] - lab[:, 0]), 2 * reach**2, np.ones(1, np.float32)) @ lab[:, 1:]
    return np.column_stack([np.interp(light, tones, each) for each in means.T])


def _free_hues(lab: np.ndarray) -> np.ndarray:
    """(count, 2): the part of each hue that lightness does not explain."""
    return lab[:, 1:] - _hue_by_light(lab, lab[:, 0], _TONE_REACH)


def _hue_spread(hues: np.ndarray) -> float:
    """About their deviation from 0. A red seal hardly counts."""
    return float(np.abs(hues).mean()) * 1.3


def _may_be_skin(rgb: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """From 0 to 1. It leaves out dry grass, which is less red, and takes in the cool shadows of dark skin."""
    light, red, yellow = lab.T
    shadow = (
        np.interp(light, (35, 50), (1, 0)) * np.interp(yellow, (-14, -5), (0, 1)) * np.interp(red, (18, 28), (1, 0))
    )
    return np.maximum(has_skin_colour(rgb), shadow) * np.interp(red, (1.5, 6), (0, 1))


def _has_sky_colour(lab: np.ndarray) -> np.ndarray:
    """From 0 to 1: blue, or a pale grey."""
    light, red, yellow = lab.T
    blue = np.interp(yellow - np.interp(light, (55, 75), (-5, 6)), (-7, 0), (1, 0))
    return blue * np.interp(light, (25, 40), (0, 1)) * np.interp(abs(red), (23, 35), (1, 0))


def _hold_to(colours: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Brings each entry of a table near to a colour that the painting has, and keeps the table smooth."""
    cells = (colours[::3] // _CELL).astype(int) @ (1 << 10, 1 << 5, 1)
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    present = colours[::3][first[counts >= min(_FEWEST * len(cells), float(counts.max()))]].astype(np.float32)
    keys = to_lab(present) * _LIGHT_FIRST
    scores = np.vstack([keys.T, -np.square(keys).sum(1) / 2])  # times (L, a, b, 1), it is greatest for the nearest

    def pulled_in(rgb: np.ndarray) -> np.ndarray:
        wanted = np.column_stack([to_lab(rgb) * _LIGHT_FIRST, np.ones(len(rgb), np.float32)])
        nearest = present[np.concatenate([(part @ scores).argmax(1) for part in np.array_split(wanted, _PARTS)])]
        apart = np.linalg.norm(rgb - nearest, axis=1, keepdims=True)
        return nearest + (rgb - nearest) * _TOLERANCE / np.maximum(apart, _TOLERANCE)

    change = (pulled_in(rgb) - rgb).reshape(_SIDE, _SIDE, _SIDE, 3)
    for axis in range(3):
        places = np.arange(_SIDE)
        change = sum(change.take((places + step).clip(0, _SIDE - 1), axis) for step in (-1, 0, 1)) / np.float32(3)
    return pulled_in(rgb + change.reshape(-1, 3))
