"""Learning a style with Chainer."""

import style.nn  # noqa: F401 (makes `import chainer` work)
