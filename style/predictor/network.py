"""The predictor: a small MLP from a painting's description to the weights of a `brush-flow` network.

For each channel it gives a bias, the norm's scale and shift, and a mix of expert kernels to add to a shared one.
It is written once: NumPy runs it to predict, and Chainer to train it.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from style.errors import StyleError, reason
from style.model import architecture
from style.predictor.description import Description, deviations
from style.system.archive import DamagedArchive

ARCHITECTURE = architecture.build("brush-flow")
FIXED = ("centre", "scale")  # these standardise the description, and are not learnt

_HUE_GAIN, _CONTRAST, _MOST_CONTRAST_GAIN = 1.3, 0.95, 2.0

Parameters = dict[str, Any]  # arrays or Chainer variables
_NUMPY = SimpleNamespace(
    sum=np.sum, log=np.log, concat=np.concatenate, matmul=np.matmul, elu=lambda x: np.maximum(x, np.expm1(x * (x < 0)))
)


def read(path: Path) -> Parameters:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return {key: archive[key].astype(np.float32) for key in archive}
    except (OSError, DamagedArchive) as error:
        raise StyleError(f"cannot read the predictor {path} ({reason(error)}). Install chainer-style again.") from error


def predicted_weights(p: Parameters, painting: Description, amount: float, F: Any = _NUMPY) -> Parameters:
    """The weights under a model's keys. `F` is `chainer.functions` when `p` holds variables."""

    def linear(name: str, x: Any) -> Any:
        return F.matmul(p[name], x.reshape(-1, 1)).reshape(-1)

    def unit(x: Any) -> Any:
        return x * (F.sum(x * x) / len(x) + 1e-6) ** -0.5

    parts = [((painting.summary - p["centre"]) * p["scale"]).clip(-6, 6)]
    for key, covariance in painting.covariances.items():  # the variance along learnt directions
        probes = p[f"probe/{key}"]
        probes = probes * F.sum(probes * probes, 1)[:, None] ** -0.5 / (deviations(covariance) + 0.02)
        parts.append(2 * F.log(abs(F.sum(F.matmul(probes, covariance) * probes, 1)) + 0.05))
    dials = np.log2([amount, painting.relief / 0.15], dtype=np.float32)
    x = linear("in/W", F.concat(parts, 0)) + p["in/b"] + linear("in/dials", dials)
    for block in ("h1", "h2"):
        x = x + linear(f"{block}/W2", F.elu(linear(f"{block}/W1", unit(x)) + p[f"{block}/b"]))
    x = linear("out/W", unit(linear("code/W", unit(x)))) + p["out/b"]

    weights, start = {}, 0
    for (layer, _), norm in zip(ARCHITECTURE.convolutions(), [*ARCHITECTURE.norms, None], strict=True):
        kernels = p[f"kernels/{layer.name}"]  # the shared one, then the experts
        experts, keys = len(kernels) - 1, [f"{layer.name}/b"]
        keys += [f"{norm.name}/gamma", f"{norm.name}/beta"] if norm else []
        rows = x[start : (start := start + (experts + len(keys)) * layer.outputs)].reshape(-1, layer.outputs)
        mix = F.concat([np.ones((1, layer.outputs), np.float32), rows[:experts]], 0).T[:, None]
        by_output = kernels.reshape(len(kernels), layer.outputs, -1).transpose(1, 0, 2)
        weights[f"{layer.name}/W"] = F.matmul(mix, by_output).reshape(kernels.shape[1:])
        weights |= {key: rows[experts + index] for index, key in enumerate(keys)}
    return weights | _in_the_paintings_colours(weights["d3/W"], weights["d3/b"], painting, F)


def vivid(weights: dict[str, np.ndarray], painting: Description, amount: float) -> dict[str, np.ndarray]:
    """Predicted weights with their colours spread further from the painting's mean, and the quilt set by `amount`.

    A prediction hedges between the paintings that are like this one, and so is duller than any of them. A dim painting
    gains most contrast, or its style would hide the photo's light and shade.
    """
    spreads, axes = np.linalg.eigh(painting.colour_matrix)  # the last is mostly brightness
    gains = np.array([_HUE_GAIN, _HUE_GAIN, np.clip((_CONTRAST / spreads[2]) ** 0.6, 1, _MOST_CONTRAST_GAIN)], "f")
    matrix, kernel, bias = axes * gains @ axes.T, weights["d3/W"].copy(), weights["d3/b"].copy()
    kernel[:3] = np.tensordot(matrix, kernel[:3], 1)
    bias[:3] = matrix @ (bias[:3] - painting.colour_mean) + painting.colour_mean
    return with_amount(weights | {"d3/W": kernel, "d3/b": bias}, amount)  # the MLP alone answers it only faintly


def with_amount(weights: dict[str, np.ndarray], factor: float) -> dict[str, np.ndarray]:
    """Predicted weights that show the quilt as they would at `factor` times their amount."""
    return weights | {key: np.r_[weights[key][:3], weights[key][3:] * factor**0.55] for key in ("d3/W", "d3/b")}


def _in_the_paintings_colours(kernel: Any, bias: Any, painting: Description, F: Any) -> Parameters:
    """Folds the painting's colour statistics into the last layer: three colours, three gains and the tint."""
    matrix = np.zeros((7, 7), np.float32)
    matrix[:3, :3], matrix[3:6, 3:6] = painting.colour_matrix, 0.2 * painting.colour_matrix
    matrix[6, 6] = 0.4 * painting.relief
    offset = np.array([*painting.colour_mean, *[painting.relief] * 4], np.float32)
    return {
        "d3/W": F.matmul(matrix, kernel.reshape(7, -1)).reshape(kernel.shape),
        "d3/b": F.matmul(matrix, bias.reshape(7, 1)).reshape(7) + offset,
    }
