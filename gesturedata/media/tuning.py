"""Settings that suit many small pictures on several threads of our own."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


@contextmanager
def tuned_for_pictures() -> Iterator[None]:
    """Keep OpenCV's own threads from spinning against ours, and glibc from dropping buffers.

    Otherwise each frame's memory goes back to the system, to be faulted in again for the next.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            mallopt(setting, 32 << 20)
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
