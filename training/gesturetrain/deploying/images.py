"""The images that a deployed model is checked on, and those that INT8 is calibrated on."""

from pathlib import Path

from msgspec import Struct

from gesturedata.errors import GestureDataError, Problem
from gesturedata.files import write_whole
from gesturedata.formats.reading import read_annotations
from gesturedata.media.images import encode_jpeg
from gesturedata.records import Sample
from gesturedata.sequences import evenly
from gesturedata.synthetic import POSES, Scene, still
from gesturetrain.evaluation.exam import exam_for, model_made
from gesturetrain.runs import find_dataset

MOST_CHECKED, MOST_CALIBRATED = 1000, 100


class Images(Struct, frozen=True, kw_only=True):
    checked: list[Sample]
    kind: str
    """`validation`, `test`, `labelled` or `synthetic`."""
    source: Path | None
    notes: tuple[str, ...] = ()
    """These go into the model card, so they name no path and no person."""
    problems: tuple[Problem, ...] = ()

    def for_calibration(self) -> list[str]:
        """Training images alone: calibrating on the checked ones would hide what INT8 costs."""
        samples = read_annotations(self.source) if self.source else ()
        training = [s.path for s in samples if s.split == "train" and not s.parent]
        if not (paths := sorted(set(training) - {sample.path for sample in self.checked})):
            lack = f"{self.source} has none" if self.source else "the run's dataset is gone"
            raise GestureDataError(
                f"INT8 is calibrated on training images, and {lack}. Name a dataset with --data"
            )
        return evenly(paths, MOST_CALIBRATED)


def images_for(run: Path, data: Path | None, scratch: Path) -> Images:
    """The validation images of `data` or of the run's dataset; if that is gone, drawn hands."""
    try:
        source = data or find_dataset(run)
    except GestureDataError:
        note = "The run's dataset was not found, so accuracy was not measured. `--data` names one."
        return Images(checked=_drawn(scratch), kind="synthetic", source=None, notes=(note,))
    has_val = not data or any(s.boxes and s.split == "val" for s in read_annotations(data))
    exam = exam_for([run], data, "val" if has_val else None)
    checked = evenly(exam.samples, MOST_CHECKED)
    notes = ["Some boxes scored against are model-made."] * any(map(model_made, checked))
    if not data:
        notes.append("These images also tuned the run: scores are a bit high.")
    kind = {"val": "validation", "test": "test"}.get(exam.split, "labelled")
    return Images(
        checked=checked, kind=kind, source=source, notes=tuple(notes), problems=exam.problems
    )


def _drawn(folder: Path) -> list[Sample]:
    samples = []
    for number, pose in enumerate(POSES):
        scene = Scene(person=number, room=number, size=(640, 480))
        write_whole(path := folder / f"{pose}.jpg", encode_jpeg(still(pose, scene).pixels))
        samples.append(Sample(path=str(path), width=640, height=480))
    return samples
