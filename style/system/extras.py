"""Optional packages, and the exact line that installs a missing one."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from style.errors import StyleError
from style.options.command import WINDOWS, command_line
from style.system.folders import PACKAGE, shipped


def _requirements(extra: str) -> list[str]:
    """What an extra holds on this system. The line names these, since our own name on PyPI could be a stranger's."""
    import tomllib

    from packaging.markers import Marker

    project = tomllib.loads(shipped("pyproject.toml").read_text("utf-8"))["project"]
    declared = (each.partition(";") for each in project["optional-dependencies"][extra])
    return [package for package, _, marker in declared if not marker or Marker(marker).evaluate()]


def install_line(extra: str) -> str:
    """The command that adds `extra` to the running Python."""
    wanted, uv = _requirements(extra), os.environ.get("UV") or shutil.which("uv")
    constraint = ["--build-constraint", str(PACKAGE / "build-constraint.txt")] if "chainer==7.8.1" in wanted else []
    if uv and not importlib.util.find_spec("pip"):  # by its whole path, which the launchers keep off PATH
        return command_line(uv, "pip", "install", "--python", sys.executable, *constraint, *wanted)
    steps = [["pip>=25.3"], [*constraint, *wanted]] if constraint else [wanted]  # the first pip with that flag
    then = "   and then: " if WINDOWS else " && "  # cmd and PowerShell share no separator
    return then.join(command_line(sys.executable, "-m", "pip", "install", *step) for step in steps)


def require(module: str, extra: str, purpose: str, file: Path | None = None) -> None:
    """Raises StyleError with the install line, unless `module` can be imported. `purpose` may name a `file`."""
    if sys.modules.get(module) or importlib.util.find_spec(module):
        return
    if not _requirements(extra):
        cause = f"{purpose} needs {module}, which has no build for this system and Python."
        raise StyleError(cause, fix="Use Python 3.13.", file=file)
    cause = f"{purpose} needs {module}, which is not installed."
    raise StyleError(cause, fix=f"Run: {install_line(extra)}", kind="missing_extra", file=file)
