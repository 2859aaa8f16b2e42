"""`run`: a pipeline file, from sources to an evaluated model, redoing only what changed."""

from gesturedata.workflows.pipelines.loading import copy_pipeline, shipped_pipelines
from gesturedata.workflows.pipelines.runner import PipelineReport, StageReport, run_pipeline

__all__ = ["PipelineReport", "StageReport", "copy_pipeline", "run_pipeline", "shipped_pipelines"]
