"""The loss log, its plot and the preview picture."""

import csv
from pathlib import Path

from PIL import Image

from style import engines
from style.atomic import replacing
from style.images import decode, encode
from style.modelfile import Model
from style.stylizer import Look, Stylizer

COLUMNS = ("step", "minutes", "style", "content", "smoothness", "held_out")


def write_log(folder: Path, log: list[dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    with replacing(folder / "log.csv") as partial, open(partial, "w", newline="", encoding="ascii") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(log)
    figure = Figure(figsize=(7, 4), layout="tight")
    axes = figure.subplots()
    for column in COLUMNS[2:]:
        rows = [row for row in log if row.get(column, 0) > 0]
        axes.plot([row["step"] for row in rows], [row[column] for row in rows], ".-", label=column.replace("_", " "))
    axes.set(xlabel="step", ylabel="loss", yscale="log")
    axes.legend()
    with replacing(folder / "loss.png") as partial:
        figure.savefig(partial, format="png")


def write_preview(folder: Path, model: Model, photo: Image.Image, step: int, gpu: int) -> None:
    photo = photo.resize(decode.fitted(photo.size, 768), Image.Resampling.LANCZOS)
    painted = Stylizer(model, engines.create(model, gpu=gpu), Look())(photo)
    encode.save(painted, folder / "previews" / f"{step:07}.jpg")
