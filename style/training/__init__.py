"""Learning a style with Chainer."""
