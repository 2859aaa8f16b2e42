"""`label`: choosing what finds the hands, and running the stage with it."""

from pathlib import Path

from gesturedata.errors import GestureDataError, UsageError
from gesturedata.files import StrPath, digest_of_file
from gesturedata.parallel import on_cluster, worker_count
from gesturedata.runtime.hand_model import find_hand_model
from gesturedata.stages.label import propose_boxes, remove_proposals
from gesturedata.stages.labelling.finders import Finder, HandDetector, OwnModel
from gesturedata.stages.labelling.report import LabelReport
from gesturedata.workspace import open_workspace

_WEIGHTS = ("weights/best.*", "*.onnx")


def label(
    *,
    workspace: StrPath | None = None,
    model: StrPath | None = None,
    hand_model: StrPath | None = None,
    replace: bool = False,
    undo: bool = False,
    device: str | int | None = None,
    workers: int | None = None,
    ray: str | None = None,
) -> LabelReport:
    """Propose boxes for the images that no person has labelled, with the class that names tell.

    `model`, a run or a deployed folder, finds the hands in place of the hand detector. Sure boxes
    that another model proposed stay, unless `replace` is set. `undo` removes all proposed boxes
    that nobody has accepted or edited.
    """
    if undo and (model or replace):
        raise UsageError("undo goes with neither a model nor replace")
    if device is not None and not model:
        raise UsageError("the hand detector runs on the CPU; a device goes with a model")
    if ray and model:
        raise UsageError("a model of your own runs on this machine, not on a Ray cluster")
    worker_count(workers)
    with open_workspace(workspace, write=True) as opened, on_cluster(ray, opened.some_paths):
        if undo:
            return remove_proposals(opened)
        if not opened.has("1"):
            raise GestureDataError("there are no images to label; `ingest` brings some in")
        finder: Finder
        if model:
            finder = _own_model(model, opened.root, device, workers)
        else:
            finder = HandDetector(hand_model and find_hand_model(hand_model))
        return propose_boxes(opened, finder, replace, workers)


def _own_model(
    model: StrPath, workspace: Path, device: str | int | None, workers: int | None
) -> OwnModel:
    """Known by its content, so that it may be moved, and is another once trained on or edited."""
    from gesturedata.workflows.prediction import find_model, load_detector

    folder = find_model(model, workspace)
    detector = load_detector(folder, device=device, workers=workers)
    files = sorted(file for pattern in _WEIGHTS for file in folder.glob(pattern))
    content = [str(detector.threshold), *detector.classes, *map(digest_of_file, files)]
    return OwnModel(detector, " ".join(content))
