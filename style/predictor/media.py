"""What a painting gives to its model in each medium. `amount` is 1 for as much as the painting itself shows."""

import cv2
import numpy as np

from style.predictor import paper
from style.predictor.bases import WASH_LIGHTENING, Recipe
from style.predictor.painting import Painting
from style.predictor.palette import Steps, Transfer, colour_table, in_steps, ramp_table, to_lab
from style.predictor.quilt import Brushwork
from style.predictor.statistics import on_a_grid

PAINT = Transfer(colours=48, softness=0.42, ranks=0.4, own_light=1, own_hue=0.45, lift=0.82)
_INKS = Transfer(colours=20, softness=0.12, ranks=0.35, own_light=0.4, lift=0.6)
_PIGMENTS = Transfer(
    colours=40, softness=0.35, ranks=0.42, own_light=1, own_hue=0.35, lift=0.82, lightening=WASH_LIGHTENING
)
INK_STEPS = Steps((0, 11, 25, 44, 66, 87, 100))
_GLAZES = Steps((18, 36, 53, 69, 85, 101), share=0.5, rim=13, spare_skin=0.55)
_BLACK = 2.3  # takes any colour plane to the end of its range
_PAPER_RANK = 0.95  # the quantile of a drawing's lightness that counts as its paper
_WIDEST_LINE = 11  # in pixels
_LINE_CONTRAST = 28  # in levels


def brush(painting: Painting, amount: float) -> Recipe:
    """The painting's own strokes over an underpainting. Smooth paint is blended instead."""
    brushwork, steered = Brushwork(painting.pixels), not on_a_grid(painting.pixels)
    outlined, _ = _measure_outlines(painting.pixels)
    gain = float(np.interp(brushwork.contrast, (3, 6, 11, 25, 50), (0.11, 0.14, 0.2, 0.25, 0.33))) * amount**0.6
    darkest, lightest = np.quantile(to_lab(painting.colours[::37])[:, 0], (0.01, 0.99))
    gain *= float(min(2, 85 / (lightest - darkest + 1))) ** 0.7  # a dim painting's table would flatten strokes
    return Recipe(
        light={"few": -float(np.interp(outlined, (0.15, 0.6), (0.1, 0.7))), "blend": brushwork.smoothness},
        gain={"covered": 0.85 * gain, "one": 0.2 * gain},
        tint={"covered": gain},
        quilt=brushwork.quilt(steered),
        palette=colour_table(painting.colours, PAINT),
        steered=steered,
    )


def flat(painting: Painting, amount: float) -> Recipe:
    """Planes in the painting's inks, with outlines of its amount and width."""
    outlined, width = _measure_outlines(painting.pixels)
    outlined *= amount**0.6
    darkness = _BLACK * float(np.interp(outlined, (0.2, 0.32), (0, 1)))
    many, bold = float(np.interp(outlined, (0.35, 0.6), (0, 1))), float(np.interp(width, (3, 4.2), (0, 1)))
    lines = {
        "few": -darkness * (1 - many) * (1 - bold),
        "many": -darkness * many * (1 - bold / 2),
        "bold": -darkness * bold,
    }
    grain = 0.0025 * _measure_grain(painting.pixels)
    return Recipe(
        lines, {"one": grain}, {}, paper.print_paper(), in_steps(colour_table(painting.calm_colours, _INKS), INK_STEPS)
    )


def line(painting: Painting, amount: float) -> Recipe:
    """Contours and the painting's hatching on its paper. A pen's marks are ink or nothing, and charcoal smudges."""
    grey = cv2.cvtColor(painting.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    darkest, blank = np.quantile(grey[::3, ::3], (0.004, _PAPER_RANK))
    tones = ((blank - grey) / (blank - darkest + 1)).clip(0)
    marked = cv2.blur(tones, (7, 7))
    crispness = np.abs(tones - marked).sum() / ((marked * (1 - marked)).clip(0).sum() + 1)  # at most 2
    pen = float(np.interp(crispness, (0.2, 1), (0, 1)))
    depth = float(np.interp(tones.mean(), (0.1, 0.28, 0.5), (0.75, 0.95, 1.3))) * amount**0.4
    bold = float(np.interp(_measure_outlines(painting.pixels)[1], (2.6, 4), (0, 1)))
    light = {
        "one": 1.25,
        "shade": -1.45 * depth,
        "covered": -0.2,
        "few": -0.4 - 0.7 * pen,
        "many": -1.15,
        "bold": -0.3 - 1.1 * bold,
    }
    hardness = 1 + 1.2 * pen**2
    return Recipe(
        light={plane: hardness * share for plane, share in light.items()},
        gain={"covered": hardness * (0.35 + 0.55 * pen), "one": 0.06},
        tint={"one": 0.3, "covered": 0.15 * (1 - pen), "many": 0.5 * (1 - pen)},
        quilt=Brushwork(painting.pixels).hatching(paper.grain()),
        palette=ramp_table(painting.colours, _PAPER_RANK),
    )


def wash(painting: Painting, amount: float) -> Recipe:
    """Glazes in the painting's pigments on grainy paper, over as much of a drawing as it has."""
    outlined, _ = _measure_outlines(painting.pixels)
    grain = float(np.interp(_measure_grain(painting.pixels), (1, 4), (0.085, 0.125))) * amount**0.5
    return Recipe(
        light={"few": -float(np.interp(outlined, (0.2, 0.6), (0.5, 1.1)))},
        gain={"covered": 0.17 * amount**0.7, "form": 0.06 * amount**0.7},
        tint={"one": 0.6 * grain, "covered": 0.4 * grain},
        quilt=paper.wash_paper(),
        palette=in_steps(colour_table(painting.colours, _PIGMENTS), _GLAZES),
    )


RECIPES = {"brush": brush, "flat": flat, "line": line, "wash": wash}


def _measure_outlines(pixels: np.ndarray) -> tuple[float, float]:
    """The share of a painting's edges that have a dark line, and the mean width of such lines in pixels."""
    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), 0.6)
    depth = cv2.morphologyEx(
        grey, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_WIDEST_LINE,) * 2)
    )
    lines = ((depth > _LINE_CONTRAST) & (depth > cv2.dilate(depth, np.ones((5, 5), np.uint8)) // 2)).astype(np.uint8)
    edges = cv2.Canny(cv2.GaussianBlur(pixels, (0, 0), 1.2), 40, 100) > 0
    beside = cv2.dilate(lines, np.ones((3, 3), np.uint8)) > 0
    border = np.hypot(*np.gradient(lines.astype(np.float32))).sum()
    return float((beside & edges).sum() / (edges.sum() + 1)), float(2 * lines.sum() / (border + 1))


def _measure_grain(pixels: np.ndarray) -> float:
    """The finest detail of a painting's calmer parts, in levels up to 4."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return min(4, float(np.quantile(cv2.blur(np.abs(grey - cv2.blur(grey, (3, 3))), (9, 9)), 0.2)) * 2)
