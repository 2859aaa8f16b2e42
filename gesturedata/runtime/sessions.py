"""The one place that imports ONNX Runtime, which would otherwise report to its makers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gesturedata.parallel import worker_count

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_ONLY_FATAL_ERRORS = 4


def open_session(
    model: bytes, threads: int | None = None, *, sizes: Mapping[str, int] | None = None
) -> Any:
    """A session on the CPU. With one thread, many threads may share it, each doing its own work.

    `sizes` fixes the input's named dimensions.
    """
    onnxruntime.disable_telemetry_events()  # in case the caller imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = worker_count(threads)
    options.log_severity_level = _ONLY_FATAL_ERRORS
    # Between runs, spinning threads would take the cores from decoding and from other sessions.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    for name, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def save_simplified(model: bytes, path: Path) -> None:
    """With constants folded and repeated work merged, in standard operators alone."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_ERRORS
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
