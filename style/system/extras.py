"""Optional packages, and the exact line that installs a missing one."""

import importlib.util
import shutil
import sys
from pathlib import Path

from style.errors import StyleError
from style.system import files
from style.options.command import command_line

_PACKAGE = Path(__file__).resolve().parents[1]
# Chainer's setup.py imports pkg_resources, which setuptools 82 dropped.
_BUILD_CONSTRAINT = _PACKAGE / "build-constraint.txt"
_WITH_CHAINER = ("train", "cuda12", "cuda13")


def _requirements(extra: str) -> list[str]:
    """What an extra holds on this system. The line names these, as this project is not on PyPI under its own name."""
    import importlib.metadata  # slow to import, and needed only for a message

    from packaging.requirements import Requirement

    try:
        declared = importlib.metadata.requires("chainer-style") or []
    except importlib.metadata.PackageNotFoundError:
        return [f"{_PACKAGE.parent}[{extra}]"]
    wanted = []
    for requirement in map(Requirement, declared):
        marker, requirement.marker = requirement.marker, None
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            wanted.append(str(requirement))
    return wanted


def install_line(extra: str) -> str:
    """The command that adds `extra` to the running Python."""
    constraint = ["--build-constraint", str(_BUILD_CONSTRAINT)] if extra in _WITH_CHAINER else []
    if importlib.util.find_spec("pip") is None and shutil.which("uv"):
        return command_line("uv", "pip", "install", "--python", sys.executable, *constraint, *_requirements(extra))
    pip = sys.executable, "-m", "pip", "install"
    lines = [command_line(*pip, "pip>=25.3")] if constraint else []  # the first pip with --build-constraint
    then = "   and then: " if files.WINDOWS else " && "  # cmd and PowerShell share no separator
    line = then.join([*lines, command_line(*pip, *constraint, *_requirements(extra))])
    return f"{line}   # in cmd, leave out each & and this remark" if line.startswith("&") else line


def require(module: str, extra: str, purpose: str) -> None:
    """Raises StyleError with the install line, unless `module` can be imported."""
    if sys.modules.get(module) or importlib.util.find_spec(module):
        return
    if not _requirements(extra):
        raise StyleError(f"{purpose} needs {module}, which has no build for this system and Python. Use Python 3.13.")
    raise StyleError(f"{purpose} needs {module}, which is not installed. Run: {install_line(extra)}")
