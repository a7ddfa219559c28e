import pytest

from style.model.architecture import ELU, RELU, Architecture, Conv, Gate, Norm, Residual

A, B, N = Conv("a", 3, 3, 3), Conv("b", 3, 3, 3), Norm("n", 3)


@pytest.mark.parametrize(
    "layers",
    [
        (A, RELU, B),
        (ELU, A),
        (N, A),
        (A, ELU, N, ELU, B),
        (A, N, ELU, Residual((B,)), B),
        (Residual((A, ELU)), B),
        (A, Gate(), B),
        (A, N),
    ],
)
def test_layers_that_an_engine_would_skip_are_refused(layers):
    with pytest.raises(ValueError, match="order of layers"):
        Architecture("odd", layers)
