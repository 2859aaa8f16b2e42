"""Where each layout puts an image, its labels and the files that describe the whole."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from gesturedata.formats.options import Layout
from gesturedata.formats.voc import voc_text
from gesturedata.formats.yolo import yolo_text
from gesturedata.formats.yolo_config import data_yaml
from gesturedata.records import Sample, Split


def image_folder(layout: str, split: Split | None) -> str:
    """Relative to the dataset, ending in a slash unless it is the dataset's own folder."""
    return {"voc": "JPEGImages/", "labelimg": ""}.get(layout, f"images/{split}/")


def label_folder(layout: str, split: Split | None) -> str:
    return {"voc": "Annotations/", "coco": "annotations/", "labelimg": ""}.get(
        layout, f"labels/{split}/"
    )


def label_file(layout: str, split: Split | None, stem: str) -> str:
    return f"{label_folder(layout, split)}{stem}.{'txt' if layout == 'yolo' else 'xml'}"


def label_text(layout: Layout, sample: Sample, image: str, ids: Mapping[str, int]) -> str | None:
    """The content of the image's own label file, if it has one."""
    if sample.boxes is None or layout == "coco":
        return None
    return yolo_text(sample.boxes, ids) if layout == "yolo" else voc_text(sample, image)


class SharedFiles(ExitStack):
    """The folders of a dataset, and its files that cover more than one image."""

    def __init__(
        self, root: Path, layout: Layout, ids: Mapping[str, int], splits: set[Split | None]
    ) -> None:
        super().__init__()
        self._root, self._layout, self._ids = root, layout, ids
        # ultralytics insists on both, and an empty validation set is better than a false one.
        always: set[Split] = {"train", "val"} if layout == "yolo" else set()
        self._splits = sorted({split for split in splits if split} | always)
        for split in self._splits:
            (root / image_folder(layout, split)).mkdir(parents=True, exist_ok=True)
            (root / label_folder(layout, split)).mkdir(parents=True, exist_ok=True)
        self._stems: dict[Split | None, list[str]] = {split: [] for split in self._splits}
        self._coco = {}
        if layout == "coco":
            from gesturedata.formats.coco import CocoFile

            for split in self._splits:
                file = CocoFile(root / _coco_name(split), ids)
                self._coco[split] = self.enter_context(closing(file))

    def add(self, sample: Sample, stem: str, image: str) -> None:
        if self._layout == "voc":
            self._stems[sample.split].append(stem)
        elif self._coco and sample.split:
            self._coco[sample.split].add(sample, image.rpartition("/")[2])

    def finish(self) -> list[str]:
        """Write the files, and return their names."""
        for file in self._coco.values():
            file.finish()
        texts = {}
        if self._layout == "yolo":
            texts["data.yaml"] = data_yaml(self._ids, self._splits)
        elif self._layout != "coco":
            texts["classes.txt"] = "".join(f"{name}\n" for name in self._ids)
        if self._layout == "voc":
            for split, stems in self._stems.items():
                texts[f"ImageSets/Main/{split}.txt"] = "".join(f"{stem}\n" for stem in stems)
        for name, text in texts.items():
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            (self._root / name).write_bytes(text.encode())
        return [*texts, *map(_coco_name, self._coco)]


def _coco_name(split: Split) -> str:
    return f"annotations/instances_{split}.json"
