"""The dataset's fields, sidebar and Annotate tab."""

import fiftyone as fo
from fiftyone.core.odm.dataset import ActiveFields

from gesturedata.curation.app import Layout
from gesturedata.curation.documents import BOXES, PREDICTIONS, RIVAL
from gesturedata.curation.ledger import DATASET
from gesturedata.curation.listing import VIEWS
from gesturedata.curation.server.views import save_views

_TEXT, _WHOLE, _NUMBER, _TEXTS = fo.StringField, fo.IntField, fo.FloatField, fo.ListField
_FACTS = {
    "image": {
        "classes": (_TEXTS, "The classes of its boxes"),
        "status": (_TEXT, "kept, duplicate or rejected. Tags change it"),
        "labels": (_TEXT, "Whose boxes it has: person, model, background or none"),
        "split": (_TEXT, "train, val or test"),
        "person": (_TEXT, "Who shows the gesture"),
        "gesture": (_TEXT, "The class that its file or folder name announces"),
        "source": (_TEXT, "The video or photo that it came from"),
        "sharpness": (_NUMBER, "The strength of its fine detail"),
        "cluster": (_TEXT, "The id of the image that is kept for these near-duplicates"),
    },
    "review": {
        "suspect": (_TEXTS, "Why its labels may be wrong"),
        "faults": (_TEXTS, "blurry or dark"),
        "score": (_NUMBER, "The lowest score among its model-made boxes"),
        "doubt": (_TEXT, "Why its model-made boxes do not train until you accept or edit them"),
        "false_positives": (_WHOLE, "Predictions of the run that match no box"),
        "misses": (_WHOLE, "Boxes that no prediction of the run matches"),
    },
    "more": {
        "image_id": (_TEXT, "Its id in `gesturedata list`"),
        "frame": (_WHOLE, "Its index in the video, from 0"),
        "time": (_NUMBER, "Seconds into the video"),
        "focus": (_NUMBER, "Sharpness as a percentage of contrast. Under 2 is blurry"),
        "brightness": (_NUMBER, "The mean grey level, from 0 to 255"),
        "parent": (_TEXT, "For an augmented copy, the id of its original"),
    },
}
_LABELS = {
    BOXES: "The boxes that training uses. Edits are saved to the workspace",
    PREDICTIONS: "What the run given with --run detects",
    RIVAL: "Imported boxes that clash with your edit",
}
_COLOURS = {
    BOXES: "#00d648",
    PREDICTIONS: "#ff7a00",
    RIVAL: "#e040fb",
    "classes": "#12823b",
    "status": "#4a4f57",
    "split": "#0b63b6",
    "person": "#6a3d9a",
}


def lay_out(layout: Layout) -> None:
    """Add whatever the dataset lacks, leaving what the user has arranged."""
    if fo.dataset_exists(DATASET):
        dataset = fo.load_dataset(DATASET, reload=True)
    else:
        dataset = fo.Dataset(DATASET, persistent=True)
    dataset.media_type = "image"
    _add_fields(dataset)
    if not dataset.app_config.sidebar_groups:
        _arrange(dataset)
    _offer_classes(dataset, layout.classes)
    save_views(dataset, layout.has_run)


def _add_fields(dataset: fo.Dataset) -> None:
    def add(path: str, kind: type, **options: object) -> None:
        if not dataset.has_field(path):
            dataset.add_sample_field(path, kind, **options)

    for name, text in _LABELS.items():
        add(name, fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections, description=text)
    add(f"{BOXES}.detections.origin", _TEXT)
    add(f"{PREDICTIONS}.detections.outcome", _TEXT)
    add(VIEWS, fo.DictField, description="Its places in the saved views", read_only=True)
    for group in _FACTS.values():
        for name, (kind, text) in group.items():
            items = _TEXT if kind is _TEXTS else None
            add(name, kind, subfield=items, description=text, read_only=True)
    # No field of labels can be read-only: the Annotate tab would then fail to load.
    for name in ("filepath", "metadata"):
        if not (field := dataset.get_field(name)).read_only:
            field.read_only = True
            field.save()


def _arrange(dataset: fo.Dataset) -> None:
    groups = {"tags": ["tags", "_label_tags"], "labels": [*_LABELS]}
    groups |= {name: [*facts] for name, facts in _FACTS.items()}
    groups["more"] += ["id", "filepath", "created_at", "last_modified_at"]
    groups["metadata"] = [f"metadata.{name}" for name in ("width", "height")]
    config = dataset.app_config
    config.sidebar_groups = [
        fo.SidebarGroupDocument(name=name, paths=paths, expanded=name not in ("more", "metadata"))
        for name, paths in groups.items()
    ]
    config.active_fields = ActiveFields(paths=[*_LABELS, "classes", "status", "split", "person"])
    config.color_scheme = fo.ColorScheme(
        color_by="field",
        fields=[{"path": name, "fieldColor": colour} for name, colour in _COLOURS.items()],
    )
    dataset.save()


def _offer_classes(dataset: fo.Dataset, classes: tuple[str, ...]) -> None:
    """Classes that the user added in the App stay on offer, until the catalog has had them."""
    earlier = dataset.label_schemas.get(BOXES, {})
    added = [name for name in earlier.get("classes", ()) if name not in dataset.default_classes]
    offered = list(dict.fromkeys([*classes, *added]))
    schema: dict[str, object] = {"type": "detections", "component": "text"}
    schema["attributes"] = earlier.get("attributes", [])
    if earlier.get("default") in offered:
        schema["default"] = earlier["default"]
    if offered:
        schema |= {"component": "dropdown", "classes": offered}
    if schema != earlier or list(classes) != dataset.default_classes:
        dataset.update_label_schema(BOXES, schema)
        dataset.default_classes = list(classes)
    if BOXES not in dataset.active_label_schemas:
        dataset.activate_label_schemas(BOXES)
