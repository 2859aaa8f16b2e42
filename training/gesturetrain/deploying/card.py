"""The model card. It travels with the model, so it names no path, no run and no person."""

import re

from gesturedata.progress import printable
from gesturedata.runtime.model_folder import Cropping, Record
from gesturetrain.deploying.report import DeployReport
from gesturetrain.runs import Run

_CARD = """\
# Gesture detector: {model}

It finds hands in a picture and names their gestures: {classes}.

```python
import gesturedata

model = gesturedata.load_model("THIS FOLDER")
boxes = gesturedata.detect(model, frame, bgr=True)  # as OpenCV reads it; leave out for RGB
```

`gesturedata predict` and `gesturedata live` take the folder too.

## Training

{images:,} images of dataset version `{version}`, {epochs:,} epochs.{withheld}
Other people, cameras and rooms may score lower, and a gesture that it was not taught may be taken
for one that it was.

## Against the trained model

{table}

{basis}

## Input and output

{interface}

`model.json` has the classes in order and the threshold, which you may edit.

## Licences

{licences}
The licence of the training images applies too.
"""
_YOLO = """\
Scale an RGB picture bilinearly so that its longer side is {side} pixels, and pad both ends of the
shorter side with grey (114) to a multiple of 32. `model.onnx` takes that as uint8, 1 x height x
width x 3. It gives 1 x (4 + classes) x predictions: a box's centre and size in those pixels, then
each class's score. Of the boxes that reach the threshold and overlap by more than IoU 0.5, keep
the surest."""
_QUICK = """\
`hands.onnx` proposes hands. `classifier.onnx` takes a square around each as uint8 RGB, crops x
{side} x {side} x 3. It gives a row for each: the hand's corners from 0 to 1 on the crop, the chance
that it is a hand, and each class's score. `gesturedata.runtime.quick` has the steps between."""
_YOLO_LICENCES = """\
Built and trained with ultralytics, which is under the AGPL-3.0. Its makers hold that this covers
the models trained with it, unless you have their commercial licence."""
_QUICK_LICENCES = """\
`hands.onnx` is the hand detector of HaGRID's makers (ai-forever/dynamic_gestures), with its last
steps removed. It comes with the Apache-2.0 text, and they call their licence a variant of that.
`classifier.onnx` was trained from timm's `{backbone}`: weights by Ross
Wightman, from ImageNet-1k, under Apache-2.0."""
_MARKUP = re.compile(r"[\\`*\[\]<>&~$]|\b_|_\b")


def card_of(record: Record, run: Run, report: DeployReport) -> str:
    steps = record.preprocessing
    if isinstance(steps, Cropping):
        from gesturetrain.quick.network import BACKBONE

        interface = _QUICK.format(side=steps.crop)
        licences = _QUICK_LICENCES.format(backbone=BACKBONE)
    else:
        interface, licences = _YOLO.format(side=steps.imgsz), _YOLO_LICENCES
    heading, *rows = report.table()
    lines = [f"| {' | '.join(row)} |" for row in (heading, ("---", *["---:"] * 3), *rows)]
    return _CARD.format(
        model=record.model,
        classes=_listed(record.classes),
        images=run.dataset.train_images,
        version=record.dataset_version,
        epochs=run.epochs_done,
        withheld=f" It was not shown {_listed(run.withheld)}." if run.withheld else "",
        table="\n".join(lines),
        basis="\n".join([report.basis(), *report.notes]),
        interface=interface,
        licences=licences,
    )


def _listed(names: tuple[str, ...]) -> str:
    """As plain text, whatever a name would mean in Markdown."""
    return ", ".join(_MARKUP.sub(r"\\\g<0>", printable(name)) for name in names)
