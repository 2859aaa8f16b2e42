"""From gesture videos to a detector. Each command is a function here, loaded on first use."""

import os

import lazy_loader

# Read by albumentations on import, which would otherwise ask the network for its latest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
