"""Detector designs and their training, on exported datasets."""
