"""The `select` stage: keeping in the dataset only what the sources give now.

`ingest` and `import` only ever add. So that a pipeline ends as it would in a new workspace, this
sets aside the images that it once brought in and no longer does. Nothing is deleted.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import asdict

import gesturedata
from gesturedata.files import digest_of, digest_of_file, is_storable_name, stamp_of
from gesturedata.media.header import is_image_name
from gesturedata.records import Box, Sample
from gesturedata.stages.imported_boxes import merge_boxes
from gesturedata.stages.naming import Names, person_of
from gesturedata.workflows.pipelines.claims import Claim, Claims, claims_of, save_claims
from gesturedata.workflows.pipelines.class_rules import undo_names
from gesturedata.workflows.pipelines.record import digest
from gesturedata.workflows.pipelines.sources import ImportSource, IngestSource, Source
from gesturedata.workflows.pipelines.stage import Context, Outcome, Stage
from gesturedata.workspace import IN_PLAY, ORIGINALS, Row, VideoRow, Workspace, open_workspace

_PHOTO_AT = f"source = ? AND video IS NULL AND NOT superseded AND {ORIGINALS}"
_WITH_ITS_VIDEO = "id = ? OR video = (SELECT video FROM images WHERE id = ?)"
_SET_ASIDE = "SELECT id FROM images WHERE superseded"
_FRAME_OPTIONS = ("fps", "keep_all", "strictness")


class Select(Stage):
    name = "select"

    def __init__(self, context: Context, sources: Sequence[Source]) -> None:
        super().__init__(context)
        self.sources = sources

    def state(self) -> dict[str, str]:
        places = ((os.path.basename(s.path), s.shaping(), s.state()) for s in self.sources)
        return {"sources": digest(places)}

    def reason(self) -> str | None:
        current = {source.key for source in self.sources}
        return "a source was removed" if self._recorded() - current else super().reason()

    def _recorded(self) -> set[str]:
        return {key for key in self.context.record.stages if key.startswith(("ingest ", "import "))}

    def run(self) -> Outcome:
        undo_names(self.context)
        record = self.context.record
        with open_workspace(self.context.root, write=True) as opened:
            selection = _Selection(self.context, opened)
            for source in self.sources:
                if isinstance(source, IngestSource):
                    selection.add_ingested(source)
                elif isinstance(source, ImportSource):
                    selection.add_imported(source)
            outcome = selection.apply()
            for key in self._recorded() - {source.key for source in self.sources}:
                del record.stages[key]
            record.frames = selection.frames
            record.save(opened)
        return outcome


class _Selection:
    def __init__(self, context: Context, workspace: Workspace) -> None:
        self._context, self._workspace = context, workspace
        self._before = claims_of(workspace).images
        self._given: dict[str, Claim] = defaultdict(Claim)
        self._relabelled: dict[str, list[Sample]] = {}
        self._classes: list[str] = []
        self._aside = {id for (id,) in workspace.db.execute(_SET_ASIDE)}
        self.frames: dict[str, list[int]] = {}

    def add_ingested(self, source: IngestSource) -> None:
        workspace, namer = self._workspace, source.namer
        known = {(video.path, video.stamp): video for video in workspace.videos()}
        seen = set()
        for path, root in source.media.items():
            ids = []
            with suppress(OSError):
                if not is_storable_name(path):
                    continue
                if is_image_name(path):
                    ids = [row.id] if (row := self._photo(path)) else []
                elif (video := known.get((path, stamp_of(path))) or self._repeat(path)) not in seen:
                    seen.add(video)
                    ids = self._frames(video, source) if video else []
            for id in ids:
                names = self._given[id].names if id in self._given else namer.names(path, root)
                self._given[id].names = namer.corrected(names, path, root)

    def _repeat(self, path: str) -> VideoRow | None:
        return next(iter(self._workspace.videos("digest = ?", digest_of_file(path))), None)

    def _photo(self, path: str) -> Row | None:
        """The image that a file stands for: itself, or the frame or photo that it is a copy of."""
        rows = self._workspace.rows
        if row := next(rows(_PHOTO_AT, path), None):
            return row
        twins = rows(f"digest = ? AND {ORIGINALS}", digest_of_file(path))
        return min(twins, key=lambda twin: twin.id not in path, default=None)

    def _frames(self, video: VideoRow, source: IngestSource) -> list[str]:
        """The frames that the settings select, and any that a person has labelled."""
        query = "SELECT id, frame, edited FROM images WHERE video = ?"
        frames = self._workspace.db.execute(query, [video.digest]).fetchall()
        if len(video.passes) < 2:
            return [id for id, *_ in frames]
        options = {key: source.options[key] for key in _FRAME_OPTIONS if key in source.options}
        key = digest([video.digest, options])
        self.frames[key] = self._context.record.frames.get(key) or self._select(video, options)
        selected = set(self.frames[key])
        return [id for id, frame, edited in frames if edited or frame in selected]

    def _select(self, video: VideoRow, options: dict[str, Any]) -> list[int]:
        """The catalog does not tell which settings took a frame, so take them again, tiny."""
        with tempfile.TemporaryDirectory() as scratch:
            arguments = self._context.arguments(gesturedata.ingest) | options
            arguments.update(workspace=scratch, max_side=32, ray=None)
            gesturedata.ingest(video.path, **arguments)
            return [image.frame or 0 for image in gesturedata.list_images(workspace=scratch)]

    def add_imported(self, source: ImportSource) -> None:
        reading, namer = source.reading(), source.namer
        for sample, row in self._rows_of(iter(reading)):
            given = self._given[row.id]
            if row.source == sample.path:
                person = person_of(sample, namer)
                given.names = Names(given.names.gesture, person or given.names.person)
                given.split = sample.split or given.split
            if sample.boxes is None:
                continue
            given.labels += (label := _digest_of(sample.boxes),)
            before = self._before.get(row.id)
            if before and (before.labels != (label,) or row.id in self._relabelled):
                self._relabelled.setdefault(row.id, []).append(sample)
        self._classes += reading.classes

    def _rows_of(self, samples: Iterator[Sample]) -> Iterator[tuple[Sample, Row]]:
        for sample in samples:
            if not sample.parent and is_storable_name(sample.path):
                with suppress(OSError):
                    exported = self._workspace.row(sample.id) if sample.id else None
                    if row := exported or self._photo(sample.path):
                        yield sample, row

    def apply(self) -> Outcome:
        workspace = self._workspace
        claims, aside = self._before | self._given, 0
        for id, before in self._before.items():
            if id in self._given:
                self._update(id, before, self._given[id])
            else:
                aside += workspace.change(id, superseded=True) or id in self._aside
        query = f"SELECT id FROM images WHERE {ORIGINALS} AND {IN_PLAY}"
        others = sum(id not in claims for (id,) in workspace.db.execute(query))
        save_claims(workspace, Claims(claims, tuple(dict.fromkeys(self._classes))))
        notes = []
        if edited := workspace.count("superseded AND edited"):
            notes.append(
                f"{edited:,} images that a person edited are set aside, as their files have left"
                " the sources. They return with their files, edits and all."
            )
        if others:
            notes.append(
                f"{others:,} images in this workspace are not from the pipeline's sources. They"
                " stay in the dataset; `reject` them, or use another workspace."
            )
        summary = f"{len(self._given):,} images from the sources"
        return Outcome(summary + f"; {aside:,} earlier ones set aside" * bool(aside), notes)

    def _update(self, id: str, before: Claim, now: Claim) -> None:
        """Take back what the sources no longer say, unless someone has said otherwise since."""
        workspace = self._workspace
        if id in self._aside:
            workspace.change(id, superseded=False)
        for field, name in asdict(now.names).items():
            if name != getattr(before.names, field):
                workspace.update(_WITH_ITS_VIDEO, [id, id], **{field: name})
        if now.labels[: len(before.labels)] == before.labels:
            return
        row = workspace.row(id)
        query = "SELECT boxes FROM imported_boxes WHERE image = ? ORDER BY id DESC LIMIT 1"
        latest = [digest_of(text.encode())[:8] for (text,) in workspace.db.execute(query, [id])]
        if not row or row.edited or row.proposed or not {*latest} & {*before.labels, *now.labels}:
            return
        workspace.db.execute("DELETE FROM imported_boxes WHERE image = ?", [id])
        workspace.change(id, boxes=None)
        for sample in self._relabelled.get(id, ()):
            merge_boxes(workspace, workspace.row(id) or row, sample)


def _digest_of(boxes: Sequence[Box]) -> str:
    return digest_of(msgspec.json.encode(boxes))[:8]
