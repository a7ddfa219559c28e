"""What a painting gives to its model in each medium. `amount` is 1 for as much as the painting itself shows."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from style.predictor import paper
from style.predictor.bases import WASH_LIGHTENING, Recipe
from style.predictor.painting import Painting
from style.predictor.palette import Steps, Transfer, colour_table, in_steps, ramp_table, to_lab
from style.predictor.quilt import Brushwork, as_levels
from style.predictor.statistics import on_a_grid

PAINT = Transfer(colours=48, softness=0.3, ranks=0.52, own_light=1, own_hue=0.3, vividness=1.4, lift=0.78)
_INKS = Transfer(colours=20, softness=0.09, ranks=0.33, own_light=0.3, vividness=1.25, lift=0.64)
_PIGMENTS = Transfer(
    colours=40, softness=0.35, ranks=0.42, own_light=1, own_hue=0.35, lift=1.12, lightening=WASH_LIGHTENING
)
INK_STEPS = Steps((0, 11, 25, 44, 66, 87, 100), (0, 12, 26, 41, 58, 78, 99), skin_evenness=0.4)
_FAINTEST = 0.5  # lines this faint make no outline, but keep a face's eyes and mouth
_GLAZES = Steps((18, 36, 53, 69, 85, 101), (30, 58, 80, 104), rim=13, skin_share=0.35)
_PAPER_RANK = 0.93  # the quantile of a drawing's lightness that counts as its paper
_BARE_RANK = 0.992  # the same for a drawing that leaves little of it bare
_WIDEST_LINE = 11  # in pixels
_LINE_CONTRAST = 28  # in levels


def brush(painting: Painting, amount: float) -> Recipe:
    """The painting's own strokes over an underpainting. Smooth paint is blended, and broad areas stay calm."""
    brushwork = Brushwork(painting.pixels)
    steered = not (brushwork.is_dotted or on_a_grid(painting.pixels))
    outlined, _ = _measure_outlines(painting.pixels)
    broad = float(np.interp(brushwork.breadth, (0.4, 1.4), (0, 1))) * (1 - brushwork.smoothness)
    gain = float(np.interp(brushwork.contrast, (3, 6, 11, 25, 50), (0.15, 0.17, 0.24, 0.28, 0.34))) * amount**0.6
    darkest, lightest = np.quantile(to_lab(painting.colours[::37])[:, 0], (0.01, 0.99))
    gain *= float(min(2, 85 / (lightest - darkest + 1))) ** 0.7  # a dim painting's table would flatten strokes
    gain *= 1 - 0.4 * broad
    calm = float(np.interp(brushwork.calm_contrast, (2, 14), (0.55, 1)))  # the share of that which a sky gets
    strokes = {"covered": calm * gain, "form": (1.1 - calm) * gain}
    lines = float(np.interp(outlined + 0.2 * broad, (0.15, 0.6), (0.1, 0.75)))
    return Recipe(
        light={"few": -lines * (1 - 0.7 * brushwork.is_dotted), "blend": 0.6 * brushwork.smoothness - 0.25 * broad},
        gain=strokes,
        tint=strokes,
        quilt=brushwork.quilt(steered),
        palette=colour_table(painting.colours, PAINT),
        steered=steered,
    )


def flat(painting: Painting, amount: float) -> Recipe:
    """Planes in the painting's inks and with its grain, and outlines of its amount and width."""
    outlined, width = _measure_outlines(painting.pixels)
    outlined *= amount**0.6
    darkness = float(np.interp(outlined, (0.2, 0.32), (_FAINTEST, np.interp(width, (2.2, 3.4), (1.7, 2.2)))))
    many, bold = float(np.interp(outlined, (0.3, 0.55), (0, 1))), float(np.interp(width, (3, 4.2), (0, 1)))
    lines = {"few": -darkness * (1 - many), "many": -darkness * many, "bold": -darkness * bold}
    grain = 0.003 * _measure_grain(painting.pixels)
    palette = in_steps(colour_table(painting.calm_colours, _INKS), INK_STEPS)
    return Recipe(lines, {"one": grain}, {}, paper.print_paper(), palette)


def line(painting: Painting, amount: float) -> Recipe:
    """Contours and the painting's hatching on its paper. A pen's marks are ink or nothing, and charcoal smudges."""
    hand, brushwork, grain = _measure_hand(painting.pixels), Brushwork(painting.pixels), paper.drawing_paper()
    pen, bold, smudge = hand.pen, hand.boldness, hand.smudge
    contours = {
        "few": -0.6 - pen,
        "many": -0.85 - 0.25 * pen + 0.5 * bold * pen,
        "loose": -0.5 + 0.2 * pen,
        "bold": -0.1 - 1.5 * bold * hand.pressure,
    }
    light = {plane: hand.pressure * share for plane, share in contours.items()} | {
        "one": 1.25 - 1.4 * smudge,
        "shade": -hand.depth * amount**0.4,
        "covered": -0.3 - 0.05 * pen,
        "skin": 0.3 * pen - 0.05,
    }
    hardness = 1 + 1.8 * pen**2
    hatching = hardness * (0.32 + 0.6 * pen)
    return Recipe(
        light={plane: hardness * share for plane, share in light.items()},
        gain={"one": 0.03 + 0.4 * smudge, "covered": hatching, "skin": -0.22 * hatching, "loose": 0.3},
        tint={"one": 0.09 + 0.3 * smudge, "covered": 0.2 * (1 - pen), "many": 0.3 * (1 - pen)},
        quilt=as_levels(np.dstack([brushwork.hatching(bold, pen), grain, grain, grain])),
        palette=ramp_table(painting.colours, hand.paper_rank),
        steered=not brushwork.diagonal,
    )


def wash(painting: Painting, amount: float) -> Recipe:
    """Glazes in the painting's pigments and with its touch, on grainy paper, over as much of a drawing as it has."""
    brushwork, (outlined, _) = Brushwork(painting.pixels), _measure_outlines(painting.pixels)
    marks = float(np.interp(brushwork.contrast, (3, 10, 25), (0.08, 0.18, 0.25))) * amount**0.7
    wet = float(np.interp(brushwork.contrast, (4, 14), (0.5, 0)))
    return Recipe(
        light={"few": -float(np.interp(outlined, (0.3, 0.65), (0.5, 0.9))), "blend": wet, "one": 0.03},
        gain={"covered": 0.11 + 0.15 * marks, "form": 0.3 * marks},
        tint={"one": 0.03, "covered": 0.07, "form": 0.4 * marks},
        quilt=paper.wash_paper(brushwork.washes()),
        palette=in_steps(colour_table(painting.colours, _PIGMENTS), replace(_GLAZES, share=0.42 - 0.25 * wet)),
    )


RECIPES = {"brush": brush, "flat": flat, "line": line, "wash": wash}


@dataclass(frozen=True)
class _Hand:
    """How a drawing was made."""

    pen: float  # from 0 for charcoal to 1 for ink
    boldness: float  # of its lines, from 0 to 1
    pressure: float  # on its contours, up to 1
    depth: float  # of its shadows, around 1
    smudge: float  # the tone that lies on most of its paper
    paper_rank: float


def _measure_hand(pixels: np.ndarray) -> _Hand:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    darkest, blank = np.quantile(grey[::3, ::3], (0.004, _PAPER_RANK))
    tones = ((blank - grey) / (blank - darkest + 1)).clip(0)
    marked = cv2.GaussianBlur(tones, (0, 0), 4)
    crispness = np.sqrt(np.square(tones - marked).sum() / ((marked * (1 - marked)).clip(0).sum() + 1))  # at most 1
    ground, deepest = np.quantile(cv2.GaussianBlur(tones, (0, 0), 8), (0.3, 0.97))
    pen = float(np.interp(crispness, (0.24, 0.58), (0, 1)))
    return _Hand(
        pen,
        boldness=float(np.interp(_measure_outlines(pixels)[1], (2.6, 4), (0, 1))),
        pressure=float(np.interp(crispness, (0.1, 0.5), (0.65, 1))),
        depth=float(np.interp(deepest, (0.3, 0.6, 0.85), (0.8, 1.05, 1.5))),
        smudge=float(ground) * (1 - pen),
        paper_rank=float(np.interp(ground, (0.12, 0.3), (_PAPER_RANK, _BARE_RANK))),
    )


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
