"""Heavy imports happen only when needed. import-linter holds the layers."""

from helpers import finish, scene, start


def test_painting_a_photo_imports_nothing_heavy():
    scene(8, 8).save("a.jpg")
    heavy = "chainer cupy av onnx pillow_heif matplotlib tqdm filelock".split()
    assert finish(start("generate", "a.jpg", before=f"sys.modules.update(dict.fromkeys({heavy}))"))[0] == 0


def test_the_shim_leaves_numpy_as_it_was():
    check = "import numpy, style.nn; assert not hasattr(numpy, 'sctypes') and 'pkg_resources' not in sys.modules"
    assert finish(start("--version", before=check))[0] == 0
