"""Checks a wheel's size and contents, then installs it with pip and uses it away from the checkout.

The last commit is then installed from a local git URL, and used in the same way.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
import urllib.request
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIMIT_MB = 60
# What the wheel must hold, with the fewest files that each pattern may find.
CONTENTS = {
    "style/**/*.py": 50,
    "style/model/*.npy": 1,
    "style/web/page/**/*.*": 3,
    "style/build-constraint.txt": 1,
    "style/py.typed": 1,
    "models/*.model": 6,
    "models/predictor.npz": 1,
    "sample_images/README.md": 1,
    "sample_images/photos/*.jpg": 5,
    "sample_images/training/*.jpg": 100,
    "sample_images/training/CREDITS.csv": 1,
}


def check_contents(wheel: Path) -> None:
    megabytes = wheel.stat().st_size / 1e6
    print(f"{wheel.name} takes {megabytes:.1f} MB", flush=True)
    assert megabytes < LIMIT_MB, f"the wheel must stay under {LIMIT_MB} MB"
    with zipfile.ZipFile(wheel) as archive:
        held = {name.removeprefix("style/") for name in archive.namelist()}
    for pattern, fewest in CONTENTS.items():
        wanted = {path.relative_to(ROOT).as_posix().removeprefix("style/") for path in ROOT.glob(pattern)}
        assert len(wanted) >= fewest, f"the checkout has {len(wanted)} files that match {pattern}"
        assert wanted <= held, f"the wheel lacks {sorted(wanted - held)}"


def check_painting(program: Path) -> None:
    photo = ROOT / "sample_images/photos/mountains.jpg"
    styles = {"bundled.jpg": ["-m", "great-wave"], "painting.jpg": ["-s", min(ROOT.glob("sample_images/paintings/*"))]}
    for output, style in styles.items():
        Path(output).unlink(missing_ok=True)
        subprocess.run([program, "generate", photo, *style, "-o", output], check=True, timeout=300)
    pictures = {path.read_bytes() for path in [photo, *map(Path, styles)]}
    assert len(pictures) == 3, "each style must give a picture of its own"


def check_studio(program: Path) -> None:
    command = [program, "studio", "--no_browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as studio:
        watchdog = threading.Timer(120, studio.kill)
        watchdog.start()
        try:
            line = studio.stdout.readline()
            address = re.search(r"(http://127\.0\.0\.1:\d+)/\S*token=(\S+)", line)
            assert address, f"the studio printed no address, but: {line}"
            origin, token = address.groups()
            assert b"<title>" in fetch(address[0])
            assert b"starry-night" in fetch(f"{origin}/api/styles?token={token}")
        finally:
            watchdog.cancel()
            studio.terminate()
            print(studio.stdout.read(), end="")


def fetch(address: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=60) as reply:
        return reply.read()


def main(wheel: Path) -> None:
    check_contents(wheel)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(
            {name: f"{scratch}/{name}" for name in ("CHAINER_STYLE_HOME", "CHAINER_STYLE_CACHE", "HF_HOME")}
        )
        venv.create("env", with_pip=True)
        program = Path(scratch, "env/bin/chainer-style")
        install = ["env/bin/pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:"]
        subprocess.run([*install, wheel], check=True)
        check_painting(program)
        subprocess.run([*install, f"{wheel}[studio]"], check=True)
        check_studio(program)
        if (ROOT / ".git").exists():
            subprocess.run(["env/bin/pip", "uninstall", "--quiet", "--yes", "chainer-style"], check=True)
            subprocess.run([*install, f"git+{ROOT.as_uri()}"], check=True)
            check_painting(program)
            check_studio(program)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
