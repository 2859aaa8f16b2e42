"""The class names that mean something to `label`."""

import re

UNNAMED = "unnamed"
"""For a gesturing hand of which nothing tells the class."""

_NO_GESTURE = re.compile(r"(?i)no[ _-]?gestures?")


def means_no_gesture(name: str) -> bool:
    return bool(_NO_GESTURE.fullmatch(name))
