"""Making augmented copies: their files first, and then their rows."""

from collections.abc import Iterable
from functools import partial

from gesturedata.errors import BadInput, Problem
from gesturedata.files import digest_of
from gesturedata.media.images import encode_jpeg, read_rgb
from gesturedata.media.tuning import tuned_for_pictures
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.records import ClassList
from gesturedata.stages.recipes import Order
from gesturedata.stages.transforms import transform
from gesturedata.workspace import Row, Workspace
from gesturedata.workspace.store import MediaStore


def add_copies(
    workspace: Workspace,
    orders: Iterable[Order],
    total: int,
    classes: ClassList,
    workers: int | None,
) -> list[Problem]:
    """Carry out the orders, and return the originals that could not be read."""
    problems = []
    work = partial(_write_copies, workspace.media, classes)
    with tuned_for_pictures():
        outcomes = parallel_map(work, orders, workers=workers, chunk=8, processes=True)
        for outcome in track(outcomes, "Augmenting", total):
            if isinstance(outcome, Problem):
                problems.append(outcome)
            else:
                workspace.add(outcome)
            workspace.commit_now_and_then()
    workspace.commit()
    return problems


def _write_copies(media: MediaStore, classes: ClassList, order: Order) -> list[Row] | Problem:
    original, path, rows = order.original, media.path_of(order.original), []
    try:
        pixels = read_rgb(media.checked_path(original))
    except (BadInput, OSError) as error:
        return Problem.of(path, error)
    for id, recipe in order.recipes.items():
        changed, boxes = transform(pixels, original.boxes or (), recipe, classes)
        if all((new == old).all() for new, old in zip(changed, pixels, strict=True)):
            continue  # A blank or symmetric picture: the copy would only repeat it.
        try:
            content = encode_jpeg(changed)
        except BadInput as error:
            return Problem.of(path, error)
        media.write(media.copy_name(id), content)
        rows.append(
            Row(
                id=id,
                source=original.source,
                stored=media.copy_name(id),
                digest=digest_of(content),
                width=original.width,
                height=original.height,
                frame=original.frame,
                time=original.time,
                person=original.person,
                boxes=boxes,
                parent=original.id,
                group=original.group,
                split=original.split,
            )
        )
    return rows
