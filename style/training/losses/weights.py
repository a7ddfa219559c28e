"""The tuned weight of each loss, for each loss network."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class LossWeights:
    """The weights for one loss network.

    Style is read at two scales: full size gives the strokes, and half size the larger shapes.

    The names in `fine` and `coarse` are keys in snapshots.
    """

    fine: dict[str, float]  # feature: weight
    coarse: dict[str, float]
    content_feature: str
    coarse_content: bool = False  # whether that is one of the coarse features, instead of a full-size one
    content: float = 1.0
    brightness: float = 1.5
    detail: float = 1.0
    guide: float = 40.0  # on the broad colours of a guiding prediction
    guide_strokes: float = 0.0  # on the rest of its picture
    histogram: float = 80.0
    nearest_colour: float = 0.9
    direction: float = 5.0
    variation: float = 0.4
    grid: float = 20.0
    sample_share: float = 0.4  # see perceptual.py
    histogram_sample_share: float = 0.08
    running_errors: bool = True


LOSS_WEIGHTS = {
    "resnet50": LossWeights(
        fine={"pixels": 0.6, "stem": 1.2, "1.1.middle": 1.2}
        | dict.fromkeys(("1.3.middle", "2.2.middle", "2.4.middle", "3.2.middle"), 2.4),
        coarse={"stem": 0.6} | dict.fromkeys(("1.3.middle", "2.2.middle", "2.4.middle", "3.2.middle"), 1.2),
        content_feature="2.4",
    ),
    "vgg16": LossWeights(
        fine={"pixels": 0.6, "conv1_2": 3, "conv2_2": 10, "conv3_1": 14, "conv3_3": 20},
        coarse={"conv2_2": 6, "conv3_1": 10, "conv3_3": 14},
        content_feature="conv3_3",
        brightness=2.5,
        detail=1.7,
    ),
}
# At full size VGG16 asks for the canvas's grain, which scratches faces. At any size it wears a prediction's
# strokes down, so they are held.
LOSS_WEIGHTS["vgg16-guided"] = LossWeights(
    fine={"pixels": 1.0},
    coarse={"conv2_2": 7, "conv3_1": 9, "conv3_3": 15},
    content_feature="conv2_2",
    coarse_content=True,
    content=1.5,
    brightness=2,
    detail=2,
    guide_strokes=150,
    histogram=130,
    variation=0.1,
)
# The predictor meets a painting too seldom for running errors, and has losses of its own for colours and shapes.
LOSS_WEIGHTS["predictor"] = replace(
    LOSS_WEIGHTS["resnet50"],
    coarse={"stem": 0.6} | dict.fromkeys(("1.3.middle", "2.2.middle", "2.4.middle"), 1.6),
    content_feature="pixels",
    content=0,
    histogram=0,
    running_errors=False,
)


def tuning(loss_network: str, guided: bool) -> str:
    """The key in LOSS_WEIGHTS for a run."""
    return "vgg16-guided" if guided and loss_network == "vgg16" else loss_network
