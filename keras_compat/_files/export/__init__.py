"""Writes a model for serving, as a SavedModel or as one ONNX file."""
