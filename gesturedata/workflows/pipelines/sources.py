"""The stages that bring pictures in: one for each entry under `ingest` and `import`."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import gesturedata
from gesturedata.errors import Problem, UsageError
from gesturedata.formats.manifest import read_inventory
from gesturedata.formats.options import ReadOptions
from gesturedata.formats.reading import Reading, read_annotations
from gesturedata.media.finding import find_media
from gesturedata.stages.naming import Namer
from gesturedata.workflows.pipelines.class_rules import undo_names
from gesturedata.workflows.pipelines.record import digest
from gesturedata.workflows.pipelines.stage import Context, Outcome, Stage, check_arguments

_MOST_FILES_TO_READ_AHEAD = 50_000
_RESIZED = (
    "Frames stored before max_side changed keep their size, as labels may be drawn on them."
    " A new workspace takes them all at the new size."
)


class Source(Stage):
    def __init__(self, context: Context, keys: Any, repeat: int) -> None:
        """`repeat` counts the earlier entries of this kind with the same path."""
        super().__init__(context, keys)
        self.path: str = self.options.pop("path")
        self.title = f"{self.name} {os.path.basename(self.path)}"
        self.key = f"{self.name} {repeat} {self.path!a}"
        record = context.record
        if not self.done and record.home:
            former = os.path.normpath(Path(record.home, os.path.relpath(self.path, context.root)))
            if moved := record.stages.pop(f"{self.name} {repeat} {former!a}", None):
                record.stages[self.key] = moved
        self._stamp: str | None = None

    def files(self) -> Iterable[str]:
        raise NotImplementedError

    def class_names(self) -> set[str] | None:
        """The classes that it will bring in, or None if that cannot be told quickly."""
        raise NotImplementedError

    def take_in(self) -> Outcome:
        raise NotImplementedError

    @property
    def places(self) -> tuple[str, str]:
        """Of the labels, and of the images."""
        return self.path, self.options.get("images", self.path)

    @property
    def reads_workspace(self) -> bool:
        """As labels drawn on ingested frames do. Those may not exist before the first stage."""
        return any(map(self._is_in_workspace, self.places))

    def _is_in_workspace(self, place: str) -> bool:
        return Path(place).resolve().is_relative_to(self.context.root)

    def shaping(self) -> dict[str, Any]:
        if images := self.options.get("images"):
            return self.options | {"images": os.path.relpath(images, self.path)}
        return self.options

    def state(self) -> dict[str, str]:
        """Taken before the stage runs, so that a file changed meanwhile is read next time."""
        if self._stamp is None:
            pipeline = os.path.abspath(self.context.file)
            self._stamp = digest(self._seen(path) for path in self.files() if path != pipeline)
        return {"files": self._stamp}

    def _seen(self, path: str) -> tuple[object, ...]:
        inside = path.startswith(self.path)
        name = path[len(self.path) :] if inside else os.path.relpath(path, self.path)
        try:
            status = os.stat(path)
        except OSError:
            return (name,)
        return name, status.st_size, status.st_mtime_ns

    def reason(self) -> str | None:
        if self.reads_workspace:
            self._stamp = None
        lost = self.context.snapshot.has_lost_pictures and self.stores_pictures
        return super().reason() or ("stored pictures are gone" if lost else None)

    @property
    def stores_pictures(self) -> bool:
        return self.name == "ingest" or "copy" in self.options

    def check(self) -> None:
        for path in self.places:
            if not os.path.exists(path) and not self._is_in_workspace(path):
                raise UsageError(f"{path} does not exist")

    def run(self) -> Outcome:
        self.state()
        undo_names(self.context)
        return self.take_in()


class IngestSource(Source):
    name = "ingest"

    @cached_property
    def media(self) -> dict[str, str]:
        problems: list[Problem] = []
        return find_media([self.path], problems, lambda folder: read_inventory(Path(folder)))

    @property
    def namer(self) -> Namer:
        return Namer(*map(self.options.get, ("pattern", "gesture", "person")))

    def files(self) -> Iterable[str]:
        return self.media

    def check(self) -> None:
        super().check()
        check_arguments(gesturedata.ingest, [], **self.options)
        if not self.media:
            raise UsageError(f"{self.path} holds no videos or photos")

    def class_names(self) -> set[str] | None:
        namer = self.namer
        return {namer.names(path, root).gesture or "" for path, root in self.media.items()} - {""}

    def take_in(self) -> Outcome:
        arguments = self.context.arguments(gesturedata.ingest)
        report = gesturedata.ingest(self.path, **self.options, **arguments)
        parts = [
            report.videos and f"videos: {report.videos:,} ({report.frames_added:,} new frames)",
            report.photos and f"photos: {report.photos:,} ({report.photos_added:,} new)",
        ]
        gestures = sorted({names.gesture for names in report.names if names.gesture})
        people = {names.person for names in report.names if names.person}
        parts.append(f"people: {len(people) or 'unknown'}")
        parts.append(f"gestures: {', '.join(gestures[:40]) or 'unknown'}")
        done = self.done
        resized = done and done.summary and done.options.get("max_side") != self.keys.max_side
        notes = [_RESIZED] if resized or (done and _RESIZED in done.notes) else []
        return Outcome("; ".join(str(part) for part in parts if part), notes, report.problems)


class ImportSource(Source):
    name = "import"

    def read_options(self) -> ReadOptions:
        names = set(ReadOptions.__struct_fields__) & self.options.keys()
        given = {name: self.options[name] for name in names}
        given["classes"] = tuple(given.get("classes", ()))
        return ReadOptions(**given, workers=self.context.workers)

    def reading(self) -> Reading:
        return read_annotations(self.path, self.read_options())

    @property
    def namer(self) -> Namer | None:
        return Namer(pattern) if (pattern := self.options.get("pattern")) else None

    def files(self) -> Iterable[str]:
        return self.reading().inputs if all(map(os.path.exists, self.places)) else ()

    def check(self) -> None:
        super().check()
        _ = self.read_options(), self.namer  # Each refuses what it cannot take.
        self.state()

    def class_names(self) -> set[str] | None:
        """Reading ahead also refuses a source with no annotations, or none of their images."""
        if self.reads_workspace:
            return None
        reading = self.reading()
        if (reading.total or 0) > _MOST_FILES_TO_READ_AHEAD:
            return None
        return {box.label for sample in reading for box in sample.boxes or ()} | {*reading.classes}

    def take_in(self) -> Outcome:
        arguments = self.context.arguments(gesturedata.import_annotations)
        report = gesturedata.import_annotations(self.path, **self.options, **arguments)
        notes = [f"{phrase}: {number:,}." for phrase, number in report.notes.items()]
        if report.clashes:
            notes.append(f"Edits outranked the import on {report.clashes:,}; see `list --flagged`.")
        summary = (
            f"{report.images:,} images, {report.added:,} new and {report.updated:,} with new"
            f" labels ({report.format})"
        )
        return Outcome(summary, notes, report.problems)
