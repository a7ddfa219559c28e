"""What each pair of input and output makes."""

import shlex
from pathlib import Path

import pytest
from helpers import scene

from style.cli import command_parser, flags
from style.errors import StyleError
from style.jobs.target import resolve
from style.options import OutputOptions

INPUTS = "photo.png", "dance.gif", "clip.mp4", "frames", "frames --frames"
# For each output and its flags, what each of the inputs makes. A name stands where it is not the output's own.
TABLE = """
                         | photo out.jpg | animation out.gif  | video out.mp4      | folder out | folder out
--format png             | photo out.png | animation out.png  | still out.png      | folder out | folder out
--format webp            | photo out.webp| animation out.webp | animation out.webp | folder out | folder out
--format mov             | refused       | video out.mov      | video out.mov      | folder out | video out.mov
--codec prores422        | photo out.jpg | video out.mov      | video out.mov      | folder out | folder out
-o a.jpg                 | photo         | photo              | still              | refused    | refused
-o a.jpg --start 1       | photo         | still              | still              | refused    | refused
-o a.png                 | photo         | animation          | still              | refused    | refused
-o a.apng                | photo         | animation          | animation          | refused    | animation
-o a.GIF                 | photo         | animation          | animation          | refused    | animation
-o a.avif                | photo         | animation          | still              | refused    | refused
-o a.mp4                 | refused       | video              | video              | refused    | video
-o a.m4v --format mp4    | refused       | video              | video              | refused    | video
-o a.webm --codec h264   | refused       | refused            | refused            | refused    | refused
-o a.avi                 | refused       | refused            | refused            | refused    | refused
-o a.txt                 | refused       | refused            | refused            | folder     | folder
-o a                     | refused       | refused            | refused            | folder     | folder
-o a --format apng       | photo a.apng  | animation a.apng   | animation a.apng   | folder     | animation a.apng
-o a --format m4v        | refused       | video a.m4v        | video a.m4v        | folder     | video a.m4v
-o a.jpeg --format jpg   | photo         | photo              | still              | refused    | refused
-o a.jpg --format png    | refused       | refused            | refused            | refused    | refused
-o a%04d.png             | photo         | refused            | refused            | refused    | refused
-o a/                    | folder        | folder             | folder             | folder     | folder
-o a.mp4/                | folder        | folder             | folder             | folder     | folder
-o there                 | folder        | folder             | folder             | folder     | folder
-o a/ --format mkv       | folder        | folder             | folder             | folder     | folder
-o a/ --format png       | folder        | folder             | numbered           | folder     | folder
-o a/ --format png --frames | folder     | numbered           | numbered           | folder     | folder
"""


@pytest.mark.parametrize("row", TABLE.strip("\n").splitlines(), ids=lambda row: row.split("|")[0].strip())
def test_each_pair_of_input_and_output(row):
    for folder in ("frames", "there"):
        Path(folder).mkdir()
    for name in ("photo.png", "frames/1.png", "frames/2.png"):
        scene(8, 8).save(name)
    scene(8, 8).save("dance.gif", append_images=[scene(8, 8, 1)])
    Path("clip.mp4").touch()
    before, parser = sorted(Path().rglob("*")), command_parser("generate")

    def made(command):
        args = parser.parse_intermixed_args(shlex.split(command))
        try:
            target = resolve(args.input, args.out, OutputOptions(**flags.given(args, OutputOptions)))
        except StyleError as error:
            assert error.fix
            return "refused"
        assert target.is_named == bool(args.out)
        return target.kind if target.path == Path(args.out or "") else f"{target.kind} {target.path}"

    output, *expected = (cell.strip() for cell in row.split("|"))
    assert [made(f"{source} {output}") for source in INPUTS] == expected
    assert sorted(Path().rglob("*")) == before
