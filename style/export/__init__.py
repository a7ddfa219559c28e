"""Writes a model as an ONNX file."""
