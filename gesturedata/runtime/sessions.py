"""The one place that imports ONNX Runtime, which would otherwise report to its makers."""

import os
from typing import Any

from gesturedata.parallel import worker_count

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_ONLY_FATAL_ERRORS = 4


def open_session(model: bytes, threads: int | None = None) -> Any:
    """A session on the CPU. With one thread, many threads may share it, each doing its own work."""
    onnxruntime.disable_telemetry_events()  # in case the caller imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = worker_count(threads)
    options.log_severity_level = _ONLY_FATAL_ERRORS
    # Between runs, spinning threads would take the cores from decoding and from other sessions.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
