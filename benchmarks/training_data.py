"""The fixed split of the webcam photos, on which models are compared.

The photos and their boxes are SubhiH/HandsDataset's (Apache-2.0), in `../shared/data/webcam-voc`
or the folder that `GESTUREDATA_WEBCAM_VOC` names.
"""

import os
from pathlib import Path

from msgspec.structs import replace

from benchmarks.timing import INPUTS
from gesturedata.formats.reading import read_annotations
from gesturedata.formats.writing import write_dataset
from gesturedata.records import ClassList, Sample, Split

SOURCE = os.environ.get("GESTUREDATA_WEBCAM_VOC", "../shared/data/webcam-voc")
HELD_OUT: dict[str, Split] = {
    **dict.fromkeys(["3", "35", "46"], "val"),
    **dict.fromkeys(["3_1528505750.77", "26"], "test"),
}


def fixed_split() -> Path:
    """The dataset's data.yaml, written the first time that it is asked for."""
    folder = INPUTS / "webcam-fixed-split"
    if not folder.exists():
        reading = read_annotations(SOURCE)
        samples = [_placed(sample) for sample in reading]
        write_dataset(samples, ClassList.of(reading.classes), folder)
    return folder / "data.yaml"


def _placed(sample: Sample) -> Sample:
    recording = Path(sample.path).stem.partition("pic")[0].rstrip("_")
    return replace(sample, group=recording or "unnamed", split=HELD_OUT.get(recording, "train"))
