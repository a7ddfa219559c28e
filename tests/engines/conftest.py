import os

import pytest

from style.errors import StyleError
from style.options.device import ENGINES
from style.system import vulkan


@pytest.fixture
def vulkan_gpu():
    """Any Vulkan card. A software device is slow, so it serves only where Vulkan is required."""
    if os.environ.get("CHAINER_STYLE_REQUIRE_VULKAN"):
        return vulkan.find(0, software=True)
    try:
        return vulkan.find(0)
    except StyleError:
        pytest.skip("needs a Vulkan card, or CHAINER_STYLE_REQUIRE_VULKAN=1 and a software device")


@pytest.fixture(params=ENGINES)
def engine(request):
    if request.param == "vulkan":
        request.getfixturevalue("vulkan_gpu")
    return request.param
