"""The saved views. Each is a query, so it follows the edits."""

from contextlib import suppress

import fiftyone as fo
from fiftyone import ViewField as F

from gesturedata.curation.documents import BOXES, PREDICTIONS, RIVAL
from gesturedata.curation.verdicts import FALSE_POSITIVE
from gesturedata.records import SPLITS

_Views = dict[str, tuple[str, fo.DatasetView]]


def _dataset_views(dataset: fo.Dataset) -> _Views:
    kept = dataset.match({"status": "kept", "parent": None})
    classless = {f"{BOXES}.detections": {"$elemMatch": {"label": {"$in": [None, ""]}}}}
    return {
        "Kept": ("No duplicates, rejects or augmented copies", kept),
        "Unlabelled": ("Out of training until labelled", kept.match({"labels": "none"})),
        "Awaiting review": (
            "Model-labelled, the most doubtful first",
            kept.match({"labels": "model"}).sort_by("score", create_index=False),
        ),
        "Duplicates": (
            "Each kept image, then its near-duplicates",
            dataset.match({"cluster": {"$ne": None}}).sort_by(
                [("cluster", 1), ("status", -1), ("frame", 1)], create_index=False
            ),
        ),
        "Blurry or dark": (
            "The least sharp first",
            kept.match({"faults.0": {"$exists": True}}).sort_by("focus", create_index=False),
        ),
        "Suspected label errors": (
            "The field `suspect` tells why",
            kept.match({"suspect.0": {"$exists": True}}),
        ),
        "Clashes": ("Your boxes beside an import's", dataset.match({RIVAL: {"$ne": None}})),
        "Boxes without a class": ("Not saved until they have one", dataset.match(classless)),
        **{
            split.capitalize(): (f"Kept images in {split}", kept.match({"split": split}))
            for split in SPLITS
        },
        "Augmented copies": (
            "Made anew when their original changes",
            dataset.match({"parent": {"$ne": None}}),
        ),
        "Rejected": ("Out of the dataset", dataset.match({"status": "rejected"})),
    }


def _run_views(dataset: fo.Dataset) -> _Views:
    kept = dataset.match({"status": "kept"})
    return {
        "False positives": (
            "Predictions that match no box",
            kept.filter_labels(PREDICTIONS, F("outcome") == FALSE_POSITIVE),
        ),
        "Misses": ("Images with a box that the run misses", kept.match({"misses": {"$gt": 0}})),
    }


def save_views(dataset: fo.Dataset, has_run: bool) -> None:
    saved = {view["name"]: view["description"] for view in dataset.list_saved_views(info=True)}
    of_a_run = _run_views(dataset)
    for name, (description, view) in (_dataset_views(dataset) | of_a_run).items():
        wanted = has_run or name not in of_a_run
        if wanted and name not in saved:
            # The user's own view may have this name in other letters.
            with suppress(ValueError):
                dataset.save_view(name, view, description=description)
        elif not wanted and saved.get(name) == description:
            dataset.delete_saved_view(name)
