"""The Chainer side. Importing this package makes `import chainer` work on NumPy 2."""

import sys
import types
import warnings

import numpy as np

from style.system.extras import require


def _import_chainer() -> None:
    """Lends Chainer what it expects of 2021's packages while it imports."""
    require("chainer", "train", "this command")
    check = sys.modules["chainer._environment_check"] = types.ModuleType("check")  # the real one needs pkg_resources
    vars(check)["check"] = lambda: None
    vars(np)["sctypes"] = {"int": [np.int8, np.int16, np.int32, np.int64]}
    try:
        with warnings.catch_warnings(action="ignore"):
            import chainer  # noqa: F401
    finally:
        del vars(np)["sctypes"]


_import_chainer()
