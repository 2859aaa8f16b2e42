"""Faults of single images and of look-alikes: labels, duplicates, blur and darkness."""

from collections import defaultdict
from collections.abc import Iterator

from gesturedata.media.strictness import MAX_CHANGE
from gesturedata.stages.audit.findings import Case, Found, singly
from gesturedata.stages.audit.subject import Subject
from gesturedata.stages.duplicates import DuplicateFinder
from gesturedata.workspace import suspects
from gesturedata.workspace.quality import qualities

_REVIEW = "`gesturedata curate` has a view of them."


def look_alikes(finder: DuplicateFinder) -> Iterator[Found]:
    """What `dedupe` would find now, less the duplicates that it has marked already."""
    rows = {row.id: row for row in finder.rows}
    clusters = defaultdict(list)
    disputes: dict[frozenset[str], Case] = {}
    for verdict in finder.verdicts(MAX_CHANGE["normal"]):
        for id, kept in verdict.duplicates.items():
            if rows[id].status == rows[kept].status == "kept":
                clusters[kept].append(rows[id])
        for pair in verdict.disputes.items():
            if all(rows[id].status == "kept" for id in pair):
                disputes[frozenset(pair)] = [rows[id] for id in pair]
    if disputes:
        message = f"Pairs of near-duplicates whose labels disagree: {len(disputes):,}"
        advice = "One of each pair is wrong."
        yield Found("disagreement", "error", message, advice, list(disputes.values()))
    if clusters:
        cases = sorted(([rows[id], *its] for id, its in clusters.items()), key=len, reverse=True)
        message = f"Near-duplicates of another image: {sum(map(len, clusters.values())):,}"
        yield Found("duplicates", "warning", message, "`gesturedata dedupe` marks them.", cases)


def labels(subject: Subject) -> Iterator[Found]:
    suspected = defaultdict(list)
    for row in subject.rows:
        for reason in suspects.suspicions(row):
            suspected[reason].append(row)
    suspected.pop(suspects.DISPUTED, None)  # `look_alikes` finds these afresh.
    for reason, rows in suspected.items():
        is_clash = reason == suspects.CLASH
        yield Found(
            "disagreement" if is_clash else "odd-labels",
            "error" if is_clash or reason == suspects.DOUBLED else "warning",
            f"Images with {reason}: {len(rows):,}",
            _REVIEW,
            singly(rows),
        )
    if unlabelled := [row for row in subject.rows if row.boxes is None]:
        advice = "They stay out of training until they are labelled."
        if subject.is_dataset:
            advice = "YOLO trainers take them for backgrounds, so any hand in them does harm."
        message = f"Images without labels: {len(unlabelled):,}"
        yield Found("unlabelled", "warning", message, advice, singly(unlabelled))
    if proposed := [r for r in subject.rows if any(b.origin == "model" for b in r.boxes or ())]:
        proposed.sort(key=lambda row: (not row.doubt, min(b.score or 1 for b in row.boxes or ())))
        message = f"Images with model-made boxes that nobody has accepted: {len(proposed):,}"
        if doubtful := sum(bool(row.doubt) for row in proposed):
            message += f", of which {doubtful:,} are in doubt and do not train"
        yield Found("model-labelled", "warning", message, _REVIEW, singly(proposed))


def picture_faults(subject: Subject) -> Iterator[Found]:
    quality = qualities(subject.rows)
    advice = "Keep those in which the gesture can be made out; `gesturedata curate` shows them."
    if blurry := [row for row in subject.rows if "blurry" in quality[row.digest].faults]:
        blurry.sort(key=lambda row: quality[row.digest].focus)
        yield Found("blurry", "warning", f"Blurry images: {len(blurry):,}", advice, singly(blurry))
    if dark := [row for row in subject.rows if "dark" in quality[row.digest].faults]:
        dark.sort(key=lambda row: quality[row.digest].brightness)
        yield Found("dark", "warning", f"Dark images: {len(dark):,}", advice, singly(dark))
