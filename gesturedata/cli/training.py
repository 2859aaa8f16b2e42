"""Commands that train detectors."""
