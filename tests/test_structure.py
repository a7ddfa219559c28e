"""Imports run one way, and heavy ones only when needed."""

import ast

import pytest
from helpers import ROOT, finish, scene, start

# A module may import from its own package and from lower levels.
LEVELS = [
    "errors architecture threads cores ranks output similarity statistics",
    "atomic bundled extras lock lowering grain",
    "nn modelfile images gpu finishing contact_sheet canvas",
    "engines export",
    "mosaic",
    "tiling",
    "stylizer",
    "api doctor video",
    "job",
    "folder",
    "training",
    "cli",
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names.split()}
SOURCES = [
    path for path in sorted((ROOT / "style").rglob("*.py")) if path.parent.name != "style" or path.name[0] != "_"
]


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_imports_and_printing(path):
    own = path.relative_to(ROOT / "style").parts[0].removesuffix(".py")
    nodes, imported = list(ast.walk(ast.parse(path.read_text("utf-8")))), []
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported += [(prefix + alias.name).split(".") for alias in node.names]
    for top, *rest in imported:
        if top == "style" and rest[0] not in (own, "__version__"):
            assert LEVEL[rest[0]] < LEVEL[own], rest
        assert top != "torch"
        assert top != "chainer" or own in ("nn", "training") or path.stem == "chainer_engine"
    assert own == "cli" or not any(isinstance(node, ast.Name) and node.id in ("print", "exit") for node in nodes)


def test_painting_a_photo_imports_nothing_heavy():
    scene(8, 8).save("a.jpg")
    heavy = "chainer cupy av onnx pillow_heif matplotlib tqdm filelock".split()
    assert finish(start("generate", "a.jpg", before=f"sys.modules.update(dict.fromkeys({heavy}))"))[0] == 0


def test_the_shim_leaves_numpy_as_it_was():
    check = "import numpy, style.nn; assert not hasattr(numpy, 'sctypes') and 'pkg_resources' not in sys.modules"
    assert finish(start("--version", before=check))[0] == 0
