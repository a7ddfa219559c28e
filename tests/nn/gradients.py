"""Checks a Chainer function's gradients against numerical ones."""

import sys
import types

import chainer
import numpy as np

import style.nn  # noqa: F401

sys.modules.setdefault("pkg_resources", types.ModuleType("pkg_resources"))  # chainer.testing imports it

from chainer.gradient_check import check_backward  # noqa: E402


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def check(function, *inputs):
    output = function(*map(chainer.Variable, inputs))
    check_backward(function, inputs, noise(*output.shape, seed=9), eps=1e-6, atol=1e-6, rtol=1e-5)
