"""`check`: an audit of the workspace, or of any dataset, that changes neither."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from gesturedata.errors import Problem, UsageError
from gesturedata.files import CATALOG_NAME, StrPath, one_or_many
from gesturedata.formats.options import Exif, Format, ReadOptions
from gesturedata.stages.audit import balance, faults, page
from gesturedata.stages.audit.declarations import declarations
from gesturedata.stages.audit.findings import KINDS, Found, Kind, Severity
from gesturedata.stages.audit.leaks import leaks
from gesturedata.stages.audit.subject import Subject, of_dataset, of_workspace
from gesturedata.stages.audit.typos import typos
from gesturedata.stages.duplicates import DuplicateFinder
from gesturedata.stages.naming import Namer
from gesturedata.workspace import workspace_root


class Finding(Struct, frozen=True):
    kind: Kind
    severity: Severity
    message: str
    advice: str
    files: list[list[str]]
    """The images at fault. Those that belong together, such as a leaked pair, share a list."""


class CheckReport(Struct, frozen=True, kw_only=True):
    """Counts are of kept images, less augmented copies."""

    source: str
    passed: bool
    """No finding is an error."""
    findings: list[Finding]
    images: int
    boxes: int
    backgrounds: int
    by_split: balance.Table
    by_person: balance.Table
    """The boxes of each class, for each split and each person."""
    repairs: dict[str, int]
    """What the reader made good or passed over in a dataset."""
    page: str
    problems: list[Problem]


def check(
    path: StrPath | None = None,
    *,
    workspace: StrPath | None = None,
    out: StrPath | None = None,
    ignore: str | Iterable[str] = (),
    images: StrPath | None = None,
    format: Format | None = None,
    encoding: str = "utf-8",
    exif: Exif = "upright",
    pattern: str | None = None,
    workers: int | None = None,
) -> CheckReport:
    """Audit the dataset at `path`, or else the workspace, and write an HTML page to `out`.

    `ignore` names kinds of findings to leave out. The other options are those of `import`.
    """
    ignored = set(one_or_many(ignore))
    if unknown := ignored - set(KINDS):
        raise UsageError(f"{min(unknown)!r} is no kind of finding; these are: {', '.join(KINDS)}")
    place = workspace_root(workspace) if path is None else Path(path).expanduser().resolve()
    if path is None or (place / CATALOG_NAME).is_file():
        if images or format or pattern:
            raise UsageError("--images, --format and --pattern are for a dataset, not a workspace")
        opening = of_workspace(place)
    else:
        options = ReadOptions(
            images=images, format=format, encoding=encoding, exif=exif, workers=workers
        )
        opening = of_dataset(path, options, Namer(pattern) if pattern else None)
    destination = page.page_path(out, place.parent if place.is_file() else place)
    with opening as subject:
        return _audit(subject, destination, ignored, encoding, workers)


def _audit(
    subject: Subject, destination: Path, ignored: set[str], encoding: str, workers: int | None
) -> CheckReport:
    finder = DuplicateFinder(subject.workspace, workers)
    by_split, by_person = balance.by_split(subject), balance.by_person(subject)
    found = [
        *declarations(subject, encoding),
        *faults.look_alikes(finder),
        *leaks(subject, finder.comparisons, workers),
        *typos(subject),
        *faults.labels(subject),
        *balance.balance(subject, by_split, by_person),
        *faults.picture_faults(subject),
    ]
    if subject.problems:
        message = f"Files that cannot be read: {len(subject.problems):,}"
        found.append(Found("unreadable", "error", message, "Their images were not checked."))
    found = [it for it in found if it.kind not in ignored]
    found.sort(key=lambda it: (it.severity, KINDS.index(it.kind)))
    report = CheckReport(
        source=os.fspath(subject.folder),
        passed=all(it.severity != "error" for it in found),
        findings=[_finding(subject, it) for it in found],
        images=len(subject.rows),
        boxes=sum(subject.classes.values()),
        backgrounds=sum(row.boxes == () for row in subject.rows),
        by_split=by_split,
        by_person=by_person,
        repairs=subject.repairs,
        page=str(destination),
        problems=[] if "unreadable" in ignored else subject.problems,
    )
    page.write(destination, subject, found, report, workers)
    return report


def _finding(subject: Subject, found: Found) -> Finding:
    files = [[subject.workspace.path_of(row) for row in case] for case in found.cases]
    return Finding(found.kind, found.severity, found.message, found.advice, files)
