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
# All that the wheel holds, as patterns in the checkout.
CONTENTS = (
    *("style/**/*.py", "style/**/*.npy", "style/web/page/**/*.*", "style/build-constraint.txt", "style/py.typed"),
    *("models/**/*.model", "models/**/*.npz", "models/README.md", "pyproject.toml"),
    *("sample_images/README.md", "sample_images/photos/*", "sample_images/paintings/*", "sample_images/training/*"),
)
MEDIA = ("brush", "flat", "line", "wash")


def check_contents(wheel: Path) -> None:
    megabytes = wheel.stat().st_size / 1e6
    print(f"{wheel.name} takes {megabytes:.1f} MB", flush=True)
    assert megabytes < LIMIT_MB, f"the wheel must stay under {LIMIT_MB} MB"
    with zipfile.ZipFile(wheel) as archive:
        held = {name.removeprefix("style/") for name in archive.namelist() if name.startswith("style/")}
    wanted = set()
    for pattern in CONTENTS:
        found = {path.relative_to(ROOT).as_posix().removeprefix("style/") for path in ROOT.glob(pattern)}
        assert found, f"nothing in the checkout matches {pattern}"
        wanted |= found
    assert held == wanted, f"the wheel lacks {sorted(wanted - held)}, and should not hold {sorted(held - wanted)}"


def check_painting(program: Path) -> None:
    """Tries every bundled style, and a painting: as it is read, which downloads, and in every medium."""
    photo, painting = ROOT / "sample_images/photos/mountains.jpg", min(ROOT.glob("sample_images/paintings/*"))
    commands = [["styles", photo], ["generate", photo], ["generate", photo, "-s", painting]]
    commands += [["generate", photo, "--size", "256", "-s", painting, "--medium", medium] for medium in MEDIA]
    pictures = {photo.read_bytes()}
    for command in commands:
        subprocess.run([program, *command, "-o", "painted.png"], check=True, timeout=300)
        pictures.add(Path("painted.png").read_bytes())
    assert len(pictures) == len(commands) + 1, "each command must give a picture of its own"


def add_studio(program: Path) -> None:
    """Runs the line that the plain install prints in place of the studio."""
    refusal = subprocess.run([program, "studio", "--no_browser"], capture_output=True, text=True, timeout=60).stderr
    assert " Run: " in refusal, refusal
    subprocess.run(refusal.partition(" Run: ")[2], shell=True, check=True)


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
        add_studio(program)
        check_studio(program)
        if not (ROOT / ".git").exists():
            print("skipped: the git URL, since this is no clone")
        else:
            subprocess.run(["env/bin/pip", "uninstall", "--quiet", "--yes", "chainer-style"], check=True)
            subprocess.run([*install, f"git+{ROOT.as_uri()}"], check=True)
            check_painting(program)
            check_studio(program)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
