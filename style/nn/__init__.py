"""The Chainer side. Importing this package makes `import chainer` work on NumPy 2."""

import sys
import types
import warnings

import numpy as np

from style.system.extras import require


def _import_chainer() -> None:
    """Lend Chainer what it expects of 2021's packages while it imports, and take it all back."""
    require("chainer", "train", "this command")
    check = types.ModuleType("chainer._environment_check")
    check.check = lambda: None  # type: ignore[attr-defined]
    sys.modules[check.__name__] = check
    lend_resources = "pkg_resources" not in sys.modules
    lend_types = "sctypes" not in vars(np)
    if lend_resources:
        sys.modules["pkg_resources"] = types.ModuleType("pkg_resources")
    if lend_types:
        vars(np)["sctypes"] = {
            "int": [np.int8, np.int16, np.int32, np.int64],
            "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
            "float": [np.float16, np.float32, np.float64],
            "complex": [np.complex64, np.complex128],
            "others": [bool, object, bytes, str, np.void],
        }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import chainer.gradient_check  # noqa: F401
    finally:
        if lend_resources:
            del sys.modules["pkg_resources"]
        if lend_types:
            del vars(np)["sctypes"]


_import_chainer()
