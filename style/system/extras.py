"""Optional packages, and the exact line that installs a missing one."""

import importlib.util
import re
import shutil
import sys
from pathlib import Path

from style.errors import StyleError

_PACKAGE = Path(__file__).resolve().parents[1]
# Chainer's setup.py imports pkg_resources, which setuptools 82 dropped.
_BUILD_CONSTRAINT = _PACKAGE / "build-constraint.txt"


def _quoted(text: object) -> str:
    return f'"{text}"'


def _requirements(extra: str) -> list[str]:
    """What an extra holds. The line names these, since this project is not on PyPI under its own name."""
    import importlib.metadata  # slow to import, and needed only for a message

    try:
        declared = importlib.metadata.requires("chainer-style") or []
    except importlib.metadata.PackageNotFoundError:
        return [f"{_PACKAGE.parent}[{extra}]"]
    return [line.split(";")[0].strip() for line in declared if f'extra == "{extra}"' in line]


def install_line(extra: str) -> str:
    """The command that adds `extra` to the running Python."""
    packages = " ".join(map(_quoted, _requirements(extra)))
    python = _quoted(sys.executable) if " " in sys.executable else sys.executable
    constraint = f"--build-constraint {_quoted(_BUILD_CONSTRAINT)}"
    if importlib.util.find_spec("pip") is None and shutil.which("uv"):
        return f"uv pip install --python {python} {constraint} {packages}"
    if extra in ("video", "export"):
        return f"{python} -m pip install {packages}"
    line = f"{python} -m pip install {constraint} {packages}"
    if _pip_version() >= (25, 3):  # the first with --build-constraint
        return line
    then = "   and then: " if sys.platform == "win32" else " && "  # cmd and PowerShell share no separator
    return f"{python} -m pip install -U pip{then}{line}"


def _pip_version() -> tuple[int, ...]:
    import importlib.metadata

    try:
        return tuple(map(int, re.findall(r"\d+", importlib.metadata.version("pip"))))
    except importlib.metadata.PackageNotFoundError:
        return ()


def require(module: str, extra: str, purpose: str) -> None:
    """Stop with the install line unless `module` can be imported."""
    if not sys.modules.get(module) and importlib.util.find_spec(module) is None:
        raise StyleError(f"{purpose} needs {module}, which is not installed. Run: {install_line(extra)}")
