from pathlib import Path

import numpy as np
import pytest

from style.jobs.folder.names import output_names
from style.options import OutputOptions


@pytest.mark.parametrize("seed", range(20))
def test_no_two_sources_share_an_output(seed):
    random = np.random.default_rng(seed)
    stems, endings = ["a", "A", "a.jpg", "a (2)", "\u00e9", "e\u0301", "a.png/b"], [".jpg", ".JPG", ".png", ".jpeg", ""]
    places = [Path(random.choice(stems) + random.choice(endings)) for _ in range(12)]
    names = output_names([(place, place) for place in places], OutputOptions(random.choice([None, "png"])))
    assert len({str(name).lower().replace("e\u0301", "\u00e9") for name in names}) == len(places)


@pytest.mark.parametrize(
    ("sources", "format", "expected"),
    [
        ("a.jpg a.png", "png", "a.jpg.png a.png"),
        ("a.CR2 a.JPG b.NEF", None, "a.CR2.jpg a.JPG b.jpg"),
        ("a.KDC b.mos", None, "a.jpg b.jpg"),
        ("a.CR2 a.JPG", "png", "a.CR2.png a.png"),
        ("a.MOV a.avi b.heic", "png", "a.MOV a.mp4 b.png"),
        ("a.MOV a.mkv b.heic", "mkv", "a.MOV.mkv a.mkv b.heic"),
    ],
)
def test_which_of_two_sources_keeps_the_plain_name(sources, format, expected):
    names = output_names([(Path(name), Path(name)) for name in sources.split()], OutputOptions(format))
    assert " ".join(map(str, names)) == expected


def test_prores_clips_end_in_mov():
    assert output_names([(Path("a.mp4"), Path("a.mp4"))], OutputOptions(codec="prores422")) == [Path("a.mov")]
