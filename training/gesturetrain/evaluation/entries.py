"""The rows of a comparison: which runs are seeds of one model, and what each is set against."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import UsageError
from gesturetrain.designs import DESIGNS
from gesturetrain.runs import Run, is_run, read_run


class Entry(Struct, frozen=True):
    name: str
    folders: tuple[Path, ...]
    run: Run | None
    """The first folder's record; None for a model that is no run."""

    @property
    def baseline(self) -> str | None:
        design = DESIGNS.get(self.run.model) if self.run else None
        return design.baseline if design else None


def entries_of(folders: Sequence[Path]) -> list[Entry]:
    """Runs that differ only in their seed share an entry."""
    piles: list[dict[Path, Run | None]] = []
    for folder in dict.fromkeys(folders):
        run = read_run(folder) if is_run(folder) else None
        pile = next((p for p in piles if all(_is_reseeded(run, o) for o in p.values())), None)
        if pile is None:
            piles.append(pile := {})
        pile[folder] = run
    firsts = [next(iter(pile.items())) for pile in piles]
    names = [run.model if run else folder.name for folder, run in firsts]
    for longer in (lambda folder: folder.name), str:
        uses = Counter(names)
        names = [
            name if uses[name] == 1 else longer(folder)
            for name, (folder, _) in zip(names, firsts, strict=True)
        ]
    return [
        Entry(name, tuple(pile), run)
        for name, pile, (_, run) in zip(names, piles, firsts, strict=True)
    ]


def references(entries: Sequence[Entry], against: str | None) -> dict[str, str | None]:
    """For each entry: `against`, else its own baseline, else the first baseline or entry."""
    names = [entry.name for entry in entries]
    if against is not None:
        named = [e.name for e in entries if against in (e.name, *(f.name for f in e.folders))]
        if not named:
            raise UsageError(f"--against must be one of {', '.join(names)}, not {against!r}")
        chosen = dict.fromkeys(names, named[0])
    else:
        first = next((entry.name for entry in entries if entry.name == entry.baseline), names[0])
        chosen = {
            e.name: e.baseline if e.baseline and e.baseline in {*names} - {e.name} else first
            for e in entries
        }
    return {name: None if other == name else other for name, other in chosen.items()}


def unequal_training(entries: Sequence[Entry]) -> list[str]:
    """A note if more than the design sets the entries apart."""
    runs = [entry.run for entry in entries if entry.run]
    if not runs:
        return []
    differing = [
        name
        for name in runs[0].settings.__struct_fields__
        if len({getattr(run.settings, name) for run in runs}) > 1
    ]
    differing += ["starting weights"] * (len({run.start.weights is None for run in runs}) > 1)
    differing += ["dataset"] * (len({run.dataset.version for run in runs}) > 1)
    return [f"The runs also differ in: {', '.join(differing)}."] if differing else []


def _is_reseeded(run: Run | None, other: Run | None) -> bool:
    """A second run of the same seed would pass for proof that seeds do not matter."""
    if run is None or other is None or run.request.seed == other.request.seed:
        return False
    unseeded = [
        (replace(r.request, seed=0), r.settings, r.start, r.dataset.version, r.finished)
        for r in (run, other)
    ]
    return unseeded[0] == unseeded[1]
