"""Scoring and comparing models. Only `torch_detector` imports torch."""
