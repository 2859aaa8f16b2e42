"""The App's buttons for bulk actions. They only tag or relabel; `curate` does the rest."""

import time
from functools import partial
from typing import Any

import fiftyone as fo
import fiftyone.operators as foo
from fiftyone.core.odm import get_db_conn
from fiftyone.operators import types

from gesturedata.curation import cards
from gesturedata.curation.documents import BOXES, PREDICTIONS, RIVAL
from gesturedata.curation.ledger import Ledger
from gesturedata.curation.listing import relist
from gesturedata.records import tidy_class_name

_PATIENCE = 15
_ACTIONS = [
    (cards.REJECT, "Reject", "block", "Take out of the dataset"),
    (cards.RESTORE, "Restore", "restore", "Put rejects and duplicates back into the dataset"),
    (
        cards.ACCEPT,
        "Accept boxes",
        "done_all",
        "Vouch for the model's boxes or, on images with none, the run's predictions",
    ),
    (cards.BACKGROUND, "Confirm background", "landscape", "There is no hand: train on it as such"),
    (cards.KEEP_MINE, "Clash: keep my boxes", None, "Dismiss the imported boxes"),
    (cards.TAKE_RIVAL, "Clash: take the rival boxes", None, "Use the imported boxes"),
]


def _chosen(context: Any) -> fo.DatasetView:
    """The open sample, or the selected ones, or else all in view."""
    ids = [context.current_sample] if context.current_sample else context.selected
    return context.view.select(ids) if ids else context.view


def _chosen_boxes(context: Any) -> list[str] | None:
    """The ids of the boxes meant, or None if whole images are."""
    if context.selected_labels:
        return [label["label_id"] for label in context.selected_labels]
    return _chosen(context).values("id") if context.view._is_patches else None


def _chosen_images(context: Any) -> fo.DatasetView:
    if context.selected_labels:
        ids = [label["sample_id"] for label in context.selected_labels]
    else:
        ids = _chosen(context).values("sample_id" if context.view._is_patches else "id")
    return context.dataset.select(list(set(ids)))


def _states(images: fo.DatasetView) -> dict[str, object]:
    """All that an action can change, by sample."""
    boxes = [f"{BOXES}.detections.{part}" for part in ("label", "bounding_box", "origin")]
    columns = images.values(["id", "status", "labels", f"{RIVAL}.detections.label", *boxes])
    return {id: state for id, *state in zip(*columns, strict=True)}


class _Action(foo.Operator):  # type: ignore[misc]
    def __init__(
        self, name: str, label: str, icon: str | None, description: str, **options: Any
    ) -> None:
        super().__init__(**options)
        self._config = foo.OperatorConfig(
            name=name.replace("-", "_"), label=label, description=description, icon=icon
        )

    @property
    def config(self) -> foo.OperatorConfig:
        return self._config

    def resolve_placement(self, context: Any) -> types.Placement | None:
        if not self.config.icon:
            return None
        button = types.Button(label=self.config.label, icon=self.config.icon, prompt=True)
        return types.Placement(types.Places.SAMPLES_GRID_ACTIONS, button)

    def resolve_input(self, context: Any) -> types.Property:
        inputs = types.Object()
        if context.selected or context.selected_labels or context.current_sample:
            notice = types.Notice(label=f"{self.config.description}. This acts on your selection.")
        else:
            notice = types.Warning(
                label=f"{self.config.description}. Nothing is selected, so this acts on all"
                f" {context.view.count():,} in view."
            )
        inputs.view("notice", notice)
        self.ask(context, inputs)
        return types.Property(inputs, view=types.View(label=self.config.label))

    def ask(self, context: Any, inputs: types.Object) -> None:
        """Add any questions to the form."""

    def act(self, context: Any, images: fo.DatasetView, boxes: list[str] | None) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> None:
        images = _chosen_images(context)
        before = _states(images)
        self.act(context, images, _chosen_boxes(context))
        ids, deadline = images.values("_id"), time.monotonic() + _PATIENCE
        ledger = Ledger.find(get_db_conn())
        while ledger and not ledger.is_current(ids):
            if time.monotonic() > deadline:
                context.ops.notify("Not in the workspace yet. It follows as soon as it can.")
                break
            time.sleep(0.1)
        else:
            after = _states(images)
            changed = sum(after.get(id) != state for id, state in before.items())
            message = f"Images changed: {changed:,} of {len(before):,}."
            if refusal := self.refusal(images):
                message += f" {refusal}"
            context.ops.notify(message, variant="success" if changed and not refusal else "warning")
        if ledger and not context.current_sample:  # An open image must keep its place in the view.
            relist(ledger.samples)
        context.ops.clear_selected_samples()
        context.ops.clear_selected_labels()
        context.ops.reload_dataset()

    def refusal(self, images: fo.DatasetView) -> str | None:
        """Why some of the images were left alone."""
        return None


class _Tag(_Action):
    def __init__(self, tag: str, *looks: Any, **options: Any) -> None:
        super().__init__(tag, *looks, **options)
        self._tag = tag

    def act(self, context: Any, images: fo.DatasetView, boxes: list[str] | None) -> None:
        if boxes is not None and self._tag in (cards.ACCEPT, cards.REJECT):
            for field in (BOXES, PREDICTIONS) if self._tag == cards.ACCEPT else (BOXES,):
                images.select_labels(ids=boxes, fields=field).tag_labels(self._tag, field)
        else:
            images.tag_samples(self._tag)

    def refusal(self, images: fo.DatasetView) -> str | None:
        is_background = self._tag == cards.BACKGROUND
        if is_background and (refused := images.match_tags(self._tag, bool=False).count()):
            return f"{refused:,} left as they are: they have a person's boxes. Delete those first."
        return None


class _Relabel(_Action):
    def ask(self, context: Any, inputs: types.Object) -> None:
        choices = types.AutocompleteView()
        for name in context.dataset.default_classes:
            choices.add_choice(name, label=name)
        inputs.str(
            "label", label="Class", description="Or type a new one", required=True, view=choices
        )

    def act(self, context: Any, images: fo.DatasetView, boxes: list[str] | None) -> None:
        if not (label := tidy_class_name(context.params["label"])):
            raise ValueError("The class needs a name")
        path = f"{BOXES}.detections"
        if boxes is None:  # Only the boxes that the view's filters leave.
            boxes = _chosen(context).values(f"{path}.id", unwind=True)
        meant = images.select_labels(ids=boxes, fields=BOXES)
        labels = dict.fromkeys(meant.values(f"{path}.id", unwind=True), label)
        if labels:
            meant.set_label_values(f"{path}.label", labels)


def register(plugin: Any) -> None:
    for action in _ACTIONS:
        plugin.register(partial(_Tag, *action))
    plugin.register(
        partial(_Relabel, "relabel", "Relabel boxes", "edit", "Give boxes another class")
    )
