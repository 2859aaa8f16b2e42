"""The saved views. `curation.listing` decides what is in them."""

from contextlib import suppress

import fiftyone as fo
from fiftyone import ViewField as F

from gesturedata.curation.documents import PREDICTIONS
from gesturedata.curation.listing import CLASSLESS, SHOWN
from gesturedata.curation.verdicts import FALSE_POSITIVE
from gesturedata.records import SPLITS

_Views = dict[str, tuple[str, fo.DatasetView]]


def _listed(dataset: fo.Dataset, view: str) -> fo.DatasetView:
    return dataset.match({f"{SHOWN}.{view}": {"$exists": True}})


def _sorted(dataset: fo.Dataset, view: str) -> fo.DatasetView:
    return _listed(dataset, view).sort_by(f"{SHOWN}.{view}", create_index=False)


def _dataset_views(dataset: fo.Dataset) -> _Views:
    return {
        "Kept": ("No duplicates, rejects or augmented copies", _listed(dataset, "kept")),
        "Unlabelled": ("Out of training until labelled", _listed(dataset, "unlabelled")),
        "Awaiting review": ("Model-labelled, the most doubtful first", _sorted(dataset, "review")),
        "Duplicates": ("Each kept image, then its near-duplicates", _sorted(dataset, "duplicates")),
        "Blurry or dark": ("The least sharp first", _sorted(dataset, "faults")),
        "Suspected label errors": ("The field `suspect` tells why", _listed(dataset, "suspect")),
        "Clashes": ("Your boxes beside an import's", _listed(dataset, "clashes")),
        "Boxes without a class": (
            "Not saved until they have one",
            dataset.match({CLASSLESS: True}),
        ),
        **{
            split.capitalize(): (f"Kept images in {split}", _listed(dataset, split))
            for split in SPLITS
        },
        "Augmented copies": ("Made anew when their original changes", _listed(dataset, "copies")),
        "Rejected": ("Out of the dataset", _listed(dataset, "rejected")),
    }


def _run_views(dataset: fo.Dataset) -> _Views:
    wrong = _listed(dataset, "false_positives").filter_labels(
        PREDICTIONS, F("outcome") == FALSE_POSITIVE, only_matches=False
    )
    return {
        "False positives": ("Predictions that match no box", wrong),
        "Misses": ("Images with a box that the run misses", _listed(dataset, "misses")),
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
