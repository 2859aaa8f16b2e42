"""The `classes` stage: making the workspace's classes what the pipeline says, and back again."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

import gesturedata
from gesturedata.errors import BadInput, UsageError
from gesturedata.formats.annotation import checked_class_name
from gesturedata.records import NO_GESTURE, class_key
from gesturedata.wording import suggestion
from gesturedata.workflows.pipelines.claims import claims_of
from gesturedata.workflows.pipelines.keys import Classes, options_of
from gesturedata.workflows.pipelines.record import ClassChanges
from gesturedata.workflows.pipelines.stage import Context, Outcome, Stage
from gesturedata.workspace import Workspace, open_workspace
from gesturedata.workspace.class_table import NEVER_MIRROR


def undo_names(context: Context) -> None:
    """Take back the renames and merges, so that what comes in now can be told apart later."""
    record = context.record
    if not (record.classes.renamed or record.classes.merged):
        return
    with open_workspace(context.root, write=True) as opened:
        table = opened.classes
        for name in reversed(record.classes.merged):
            table.unmerge(name)
        for old, new in reversed(record.classes.renamed.items()):
            if (id := table.named(new)) and table.find(old) == id:
                table.rename(id, old)
                opened.db.execute("DELETE FROM former_class_names WHERE key = ?", [class_key(new)])
                table.reload()
        record.classes = replace(record.classes, renamed={}, merged=())
        record.save(opened)


class ClassRules(Stage):
    name = "classes"
    watches = ("images", "classes")

    def __init__(self, context: Context) -> None:
        self.rules = context.pipeline.classes or Classes()
        super().__init__(context, self.rules)
        self.withheld: list[str] = options_of(context.pipeline.train).get("withhold", [])
        if self.rules.keep and self.withheld:
            self.options["keep"] += self.withheld

    def check(self) -> None:
        try:
            for name in (*self.rules.rename.values(), *self.rules.merge.values()):
                checked_class_name(name)
        except BadInput as error:
            raise UsageError(str(error)) from None
        renames = [(class_key(old), class_key(new)) for old, new in self.rules.rename.items()]
        if chained := {new for old, new in renames if new != old} & {old for old, _ in renames}:
            raise UsageError(f"rename: {min(chained)} is both an old name and a new one")
        if both := _keys(self.rules.drop) & _keys([*self.rules.keep, *self.withheld]):
            raise UsageError(f"{min(both)} is dropped, and also kept or withheld")

    def check_names(self, found: Collection[str]) -> None:
        """Refuse rules on a class that is neither in the workspace nor `found` in the sources."""
        rules = self.rules
        known = {class_key(name): name for name in (*self.context.snapshot.class_names, *found)}
        taken = _keys(found)

        def require(place: str, names: Iterable[str | None]) -> None:
            for name in names:
                if name and class_key(name) not in known:
                    hint = suggestion(name, known.values()) if known else "they have no classes"
                    raise UsageError(f"{place}: the sources have no class {name}; {hint}")

        for old, new in rules.rename.items():
            require("rename", [old])
            if class_key(new) in taken - {class_key(old)}:
                raise UsageError(f"rename: there is a class {new} already; use merge to join them")
            taken.add(class_key(new))
            known[class_key(new)] = new
        require("merge", rules.merge)
        known |= {class_key(name): name for name in rules.merge.values()}
        if self.context.pipeline.label:
            known.setdefault(NO_GESTURE, NO_GESTURE)
        require("drop", rules.drop)
        require("mirror", [*rules.mirror, *rules.mirror.values()])
        require("withhold", self.withheld)
        if not _keys(rules.keep) & known.keys():
            require("keep", rules.keep)

    def run(self) -> Outcome:
        context, rules = self.context, self.rules
        # Undoing and redoing a name can end the augmented copies, so only a change does it.
        wanted = rules.rename, tuple(rules.merge)
        done = self.done
        if wanted != (context.record.classes.renamed, context.record.classes.merged) or (
            done and done.options.get("merge", {}) != rules.merge
        ):
            undo_names(context)
        with open_workspace(context.root, write=True) as opened:
            self.check_names(())
            # Noted first, as taking back what was never done is harmless.
            context.record.classes = replace(
                context.record.classes, renamed=rules.rename, merged=tuple(rules.merge)
            )
            context.record.save(opened)
        for old, new in rules.rename.items():
            self._change_name(old, new, merge=False)
        for old, new in rules.merge.items():
            self._change_name(old, new, merge=True)
        with open_workspace(context.root, write=True) as opened:
            outcome = self._choose(opened)
            context.record.save(opened)
        return outcome

    def _change_name(self, old: str, new: str, merge: bool) -> None:
        with open_workspace(self.context.root, write=True) as opened:
            table = opened.classes
            id = table.named(old)
            if not id or table.names[id] == new:
                return
            table.id_of(new if merge else old)
        change = {"merge" if merge else "rename": {old: new}}
        gesturedata.classes(workspace=self.context.root, **change)

    def _choose(self, workspace: Workspace) -> Outcome:
        table, rules, before = workspace.classes, self.rules, self.context.record.classes

        def ids(names: Iterable[str]) -> set[int]:
            return {id for name in names if (id := table.find(name))}

        present, dropped = table.used(), ids(rules.drop)
        if rules.keep:
            dropped |= present - ids(self.options["keep"])
        ours = ids(before.dropped) | (dropped - table.dropped)
        for id in ours:
            if (id in dropped) != (id in table.dropped):
                table.set_dropped(id, id in dropped)
        self._set_mirrors(workspace, ids(before.mirrored) - ids(rules.mirror))
        self._set_order(workspace)
        self.context.record.classes = ClassChanges(
            before.renamed,
            before.merged,
            dropped=tuple(table.names[id] for id in sorted(ours & dropped)),
            mirrored=tuple(rules.mirror),
        )
        kept = [name for id, name in table.names.items() if id in present - table.dropped]
        summary = ", ".join(kept) or "none yet"
        if hidden := [name for id, name in table.names.items() if id in present & table.dropped]:
            summary += f"; dropped: {', '.join(hidden)}"
        absent = [name for name in rules.keep if table.find(name) not in present]
        return Outcome(summary, [f"No image shows {', '.join(absent)}."] * bool(absent))

    def _set_mirrors(self, workspace: Workspace, forgotten: set[int]) -> None:
        table = workspace.classes
        for id in forgotten:
            workspace.db.execute("UPDATE classes SET mirror = NULL WHERE ? IN (id, mirror)", [id])
        table.reload()
        for name, partner in self.rules.mirror.items():
            table.set_mirror(table.id_of(name), table.id_of(partner) if partner else NEVER_MIRROR)

    def _set_order(self, workspace: Workspace) -> None:
        """As `order` says, then as the imports declare; never as their history has left it."""
        table = workspace.classes
        names = [*self.rules.order, *claims_of(workspace).classes]
        first = list(dict.fromkeys(filter(None, map(table.find, names))))
        rest = sorted(table.names.keys() - first, key=table.names.__getitem__)
        if list(table.names) != first + rest:
            workspace.db.execute("UPDATE classes SET position = NULL")
            table.place(names)


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(class_key, names))
