import pytest

from style.training import monitor


@pytest.fixture(autouse=True)
def quick_monitor():
    """The plot and a full-size preview take longer than a tiny run. Gives a function that brings them back."""
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(monitor, "write_plot", lambda *_: None)
        patched.setattr(monitor, "PREVIEW_SIDE", 48)
        yield patched.undo
