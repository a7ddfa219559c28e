import pytest
from training.quick import CHANGES


@pytest.fixture(autouse=True)
def real(monkeypatch):
    """Makes runs quick. Gives a function that brings back the named parts of `quick.CHANGES`."""
    originals = {part: [(owner, name, getattr(owner, name)) for owner, name, _ in CHANGES[part]] for part in CHANGES}

    def apply(changes, *parts):
        for part in parts:
            for change in changes[part]:
                monkeypatch.setattr(*change)

    monkeypatch.setenv("CHAINER_STYLE_INT8", "0")  # or each preview would calibrate its engine
    apply(CHANGES, *CHANGES)
    return lambda *parts: apply(originals, *parts)
