"""Choosing a device, and getting the most out of it."""

import ctypes
import os
import platform
import re

import psutil
import torch

from gesturedata.errors import UsageError
from gesturedata.parallel import worker_count
from gesturedata.wording import count


def choose_device(asked: str | int | None = None) -> str:
    """`cpu`, `mps`, or CUDA indices such as `0` and `0,1`. Unasked: the fastest one present."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    has_mps = torch.backends.mps.is_available()
    name = str("auto" if asked is None else asked).lower().replace(" ", "").replace("cuda:", "")
    name = {"auto": "0" if gpus else "mps" if has_mps else "cpu", "cuda": "0"}.get(name, name)
    if name == "cpu" or (name == "mps" and has_mps):
        return name
    present = [str(index) for index in range(gpus)]
    indices = name.split(",")
    if len(set(indices) & set(present)) == len(indices):
        return name
    choices = ", ".join(["cpu", *["mps"] * has_mps, *present])
    raise UsageError(f"there is no device {asked!r} here; this machine has: {choices}")


def torch_device(name: str) -> torch.device:
    """The first device of a name from `choose_device`."""
    return torch.device(name if name.isalpha() else f"cuda:{name.split(',')[0]}")


def hardware_name(device: torch.device) -> str:
    """As it reads in a sentence."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    cpu = f"the CPU ({count(torch.get_num_threads(), 'core')})"
    return cpu if device.type == "cpu" else "the Apple GPU"


def autocast_type(precision: str, device: torch.device) -> torch.dtype | None:
    """The type to train in, or None for float32. `auto` takes only what the hardware has."""
    if precision != "auto":
        return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(precision)
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
    if device.type != "cuda":
        return None
    generation = torch.cuda.get_device_capability(device)[0]
    if generation >= 8:
        return torch.bfloat16
    # The GTX 16 series and its workstation twins give NaN in float16.
    faulty = re.search(r"GTX|\bT\d{3,4}\b", torch.cuda.get_device_name(device))
    return torch.float16 if generation == 7 and not faulty else None


def thread_count(requested: int | None = None) -> int:
    """`requested`, or else the physical cores that affinity and `OMP_NUM_THREADS` allow."""
    if requested is not None:
        return worker_count(requested)
    limit = os.environ.get("OMP_NUM_THREADS", "")
    limits = [worker_count(), psutil.cpu_count(logical=False), limit.isdigit() and int(limit)]
    return min(int(cores) for cores in limits if cores)


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
