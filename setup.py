"""Carries the bundled weights and the sample images into the wheel. All metadata is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

DATA = (
    *("models/**/*.model", "models/**/*.npz", "models/README.md"),
    *("sample_images/README.md", "sample_images/*/*.*"),
    "pyproject.toml",  # style/system/extras.py prints install lines from it
)


class BuildWithData(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # a checkout finds them beside the package
            return
        for source in (path for pattern in DATA for path in Path().glob(pattern)):
            target = Path(self.build_lib, "style", source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


setup(cmdclass={"build_py": BuildWithData})
