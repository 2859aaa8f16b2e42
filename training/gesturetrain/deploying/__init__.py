"""Turning a run into ONNX files, and checking them against the run."""
