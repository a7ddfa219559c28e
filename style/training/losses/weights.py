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
    histogram: float = 80.0
    nearest_colour: float = 0.9
    direction: float = 5.0
    variation: float = 0.4
    grid: float = 20.0
    sample_share: float = 0.4  # see perceptual.py
    histogram_sample_share: float = 0.08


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
# At full size VGG16 asks for the canvas's grain, which scratches faces. With stored statistics, asking much of each
# crop alone would dull the picture.
LOSS_WEIGHTS["vgg16-guided"] = LossWeights(
    fine={"pixels": 1.0},
    coarse={"conv2_2": 7, "conv3_1": 9, "conv3_3": 15},
    content_feature="conv2_2",
    coarse_content=True,
    content=1.5,
    brightness=2,
    detail=2,
    sample_share=0.15,
    histogram_sample_share=0.02,
    histogram=130,
    variation=0.1,
)
# Outlines, hatching and the rims of washes are too fine to see at half size.
LOSS_WEIGHTS["vgg16-fine"] = replace(LOSS_WEIGHTS["vgg16-guided"], fine={"pixels": 1.0, "conv1_2": 3, "conv2_1": 8})


def tuning(loss_network: str, guided: bool, medium: str = "brush") -> str:
    """The key in LOSS_WEIGHTS for a run."""
    if not guided or loss_network != "vgg16":
        return loss_network
    return "vgg16-guided" if medium == "brush" else "vgg16-fine"
