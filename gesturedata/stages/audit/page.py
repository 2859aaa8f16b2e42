"""The audit as one HTML page."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from gesturedata.errors import BadInput, UsageError
from gesturedata.files import StrPath, safe_stem
from gesturedata.media.images import read_rgb
from gesturedata.pages import Picture, write_page
from gesturedata.parallel import parallel_map
from gesturedata.stages.audit.balance import by_person, geometry
from gesturedata.stages.audit.findings import Case, Found
from gesturedata.stages.audit.subject import Subject
from gesturedata.workspace import Row

_NAME = "gesturedata-check.html"
_MARK = b"<title>Check of "
_PICTURES_PER_FINDING, _PICTURES_PER_CASE, _SAMPLES_PER_CLASS = 12, 3, 6
_MOST_ILLUSTRATED, _MOST_SAMPLES = 25, 180
_PICTURE_SIDE = 280
_MOST_PEOPLE = 30


def page_path(out: StrPath | None, audited: Path) -> Path:
    """By default in the current folder, unless that lies within what is audited."""
    if out is not None:
        path = Path(out).expanduser().resolve()
        path = path / _NAME if path.is_dir() or not path.suffix else path
    elif Path.cwd().is_relative_to(audited.resolve()):
        path = Path(tempfile.mkdtemp(prefix=f"{safe_stem(audited.name)}-")) / _NAME
    else:
        path = Path.cwd() / _NAME
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as existing:
            if _MARK not in existing.read(1000):
                raise UsageError(f"{path} is no earlier report, so it stays; choose another --out")
    return path


def _shown(cases: Sequence[Case]) -> list[Case]:
    shown: list[Case] = []
    for case in cases:
        if sum(map(len, shown)) >= _PICTURES_PER_FINDING:
            break
        shown.append(case[:_PICTURES_PER_CASE])
    return shown


def _samples(subject: Subject) -> dict[str | None, list[Row]]:
    """A few images of each class, evenly spaced through the data. None holds the backgrounds."""
    showing = defaultdict[str | None, list[Row]](list)
    for row in subject.rows:
        if row.boxes is not None:
            for name in {box.label for box in row.boxes} or [None]:
                showing[name].append(row)
    names = [name for name in (*subject.classes, None) if name in showing][:_MOST_SAMPLES]
    each = min(_SAMPLES_PER_CLASS, _MOST_SAMPLES // max(len(names), 1))
    return {name: showing[name][:: max(len(showing[name]) // each, 1)][:each] for name in names}


def _pictures(subject: Subject, rows: Iterable[Row], workers: int | None) -> dict[str, Picture]:
    def picture(path: str) -> Picture | None:
        try:
            return Picture.of(read_rgb(path), _PICTURE_SIDE)
        except (BadInput, OSError):
            return None

    paths = {row.digest: subject.workspace.path_of(row) for row in rows}
    made = parallel_map(picture, paths.values(), workers=workers)
    return {digest: it for digest, it in zip(paths, made, strict=True) if it}


def write(
    path: Path, subject: Subject, found: list[Found], report: object, workers: int | None
) -> None:
    shown = [_shown(it.cases) if at < _MOST_ILLUSTRATED else [] for at, it in enumerate(found)]
    samples = _samples(subject)
    groups = [*samples.values(), *(case for cases in shown for case in cases)]
    people = sorted(by_person(subject).items(), key=lambda it: -sum(it[1].values()))[:_MOST_PEOPLE]
    write_page(
        path,
        "check.html",
        report=report,
        subject=subject,
        shown=shown,
        samples=samples,
        people=people,
        most_of_one=max((max(counts.values()) for _, counts in people), default=1),
        pictures=_pictures(subject, (row for rows in groups for row in rows), workers),
        geometry=geometry(subject.rows),
    )
