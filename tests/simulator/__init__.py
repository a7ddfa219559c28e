"""Runs the real CuPy without a GPU, on two simulated devices. docs/gpu.md has its use and its limits.

CuPy generates each kernel and NVRTC compiles it. `ptx` turns the result into C that checks every address, and `kernels`
runs that. `memory`, `streams` and `blas` stand in for the rest of CUDA, and `hooks` puts them all in CuPy's way. Tests
look inside through `probes`.
"""
