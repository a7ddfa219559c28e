"""Measurements for docs/performance.md. Run each from the project's root: python -m benchmarks.NAME"""
