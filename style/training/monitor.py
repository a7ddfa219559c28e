"""The loss log, its plot and the preview picture."""

import csv
from pathlib import Path

from PIL import Image

from style.images import decode, encode
from style.model.file import Model
from style.options import Device
from style.pipeline.stylizer import Stylizer
from style.system.files import atomic_write

COLUMNS = ("step", "minutes", "style", "content", "smoothness", "held_out")


def write_log(folder: Path, log: list[dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    with atomic_write(folder / "log.csv") as temp_path, open(temp_path, "w", newline="", encoding="ascii") as file:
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
    with atomic_write(folder / "loss.png") as temp_path:
        figure.savefig(temp_path, format="png")


def write_preview(folder: Path, model: Model, photo: Image.Image, step: int, gpu: int) -> None:
    photo = photo.resize(decode.fitted(photo.size, 768), Image.Resampling.LANCZOS)
    painted = Stylizer(model, device=Device(gpu))(photo)
    encode.save(painted, folder / "previews" / f"{step:07}.jpg")
