"""`label`: boxes proposed by a model. Sure ones train; doubtful ones wait for review.

Pictures are searched and clips tracked only once, and the findings kept. The boxes follow from
those findings alone, so an interrupted run ends as a whole one does.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, tee

from msgspec.structs import replace

from gesturedata.errors import BadInput, Problem
from gesturedata.media.tuning import tuned_for_pictures
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.stages.labelling import proposals
from gesturedata.stages.labelling.examples import Examples
from gesturedata.stages.labelling.finders import Finder
from gesturedata.stages.labelling.preview import preview_of
from gesturedata.stages.labelling.proposals import Proposal
from gesturedata.stages.labelling.report import LabelReport, report_on
from gesturedata.stages.labelling.spots import Shot
from gesturedata.stages.labelling.survey import Survey
from gesturedata.stages.labelling.tracks import Tracked, track_clip
from gesturedata.workspace import Row, Workspace

PREVIEW_NAME = "previews/label.jpg"


def propose_boxes(
    workspace: Workspace, finder: Finder, replace_all: bool = False, workers: int | None = None
) -> LabelReport:
    """Bring the proposed boxes up to date. The caller is the workspace's writer."""
    preview = workspace.root / PREVIEW_NAME
    workspace.save_setting("label", finder.name)
    if replace_all or not (report := workspace.result("label", LabelReport)):
        with tuned_for_pictures():
            report = _Run(workspace, finder, replace_all, workers).to_the_end()
        if not report.problems:
            workspace.save_result("label", replace(report, searched=0, changed=0))
    return replace(report, preview=str(preview) if preview.exists() else None)


def remove_proposals(workspace: Workspace) -> LabelReport:
    """Remove the boxes that `label` proposed and nobody has touched, and all that it remembers."""
    removed = workspace.db.execute(
        "UPDATE images SET boxes = NULL, doubt = NULL, proposed = 0 WHERE proposed AND NOT edited"
    ).rowcount
    workspace.db.execute("DELETE FROM sightings")
    workspace.save_setting("label", None)
    (workspace.root / PREVIEW_NAME).unlink(missing_ok=True)
    return replace(report_on(workspace), changed=removed)


class _Run:
    def __init__(
        self, workspace: Workspace, finder: Finder, replace_all: bool, workers: int | None
    ) -> None:
        self.workspace, self.finder, self.workers = workspace, finder, workers
        self.survey = Survey(workspace, finder.name, replace_all)
        self.problems: dict[str, Problem] = {}

    def to_the_end(self) -> LabelReport:
        workspace, survey = self.workspace, self.survey
        guides = survey.drawn_photos()
        new_guides = [row for row in guides if survey.hands_in(row) is None]
        total = survey.count_unsearched() + len(new_guides)
        searched = self._search(chain(survey.unsearched(), new_guides), total) if total else 0
        self._track()
        changed, proposed = 0, self._proposals(self._examples(guides))
        for shot, proposal in track(proposed, "Labelling", survey.count_open()):
            changed += survey.write(shot, proposal)
            workspace.commit_now_and_then()
        (workspace.root / PREVIEW_NAME).unlink(missing_ok=True)
        if sheet := preview_of(workspace):
            workspace.media.write(PREVIEW_NAME, sheet)
        return replace(
            report_on(workspace),
            searched=searched,
            changed=changed,
            left=survey.count_left(),
            problems=tuple(self.problems.values()),
        )

    def _search(self, rows: Iterable[Row], total: int) -> int:
        ahead, behind = tee(filter(self._is_there, rows))
        found = self.finder.search(map(self.workspace.path_of, ahead), self.workers)
        searched = 0
        for hands, row in zip(track(found, "Finding hands", total), behind, strict=True):
            if isinstance(hands, Problem):
                self.problems[hands.path] = hands
            else:
                self.survey.remember(row, hands)
                searched += 1
            self.workspace.commit_now_and_then()
        return searched

    def _is_there(self, row: Row) -> bool:
        try:
            return bool(self.workspace.checked_path(row))
        except BadInput as error:
            path = self.workspace.path_of(row)
            self.problems[path] = Problem.of(path, error)
            return False

    def _clips(self) -> Iterator[list[Shot]]:
        """Less the frames that cannot be read."""
        for shots in self.survey.clips():
            if readable := [shot for shot in shots if shot.path not in self.problems]:
                yield readable

    def _track(self) -> None:
        """A frame that turns out to be unreadable is left out, and its clip is tracked again."""
        known = None
        while known != len(self.problems):
            known = len(self.problems)
            ahead, behind = tee(it for it in self._clips() if self.survey.tracked(it) is None)
            results = parallel_map(track_clip, ahead, workers=self.workers, processes=True)
            for tracked, shots in zip(track(results, "Tracking", None), behind, strict=True):
                if isinstance(tracked, Problem):
                    self.problems[tracked.path] = tracked
                else:
                    self.survey.remember_tracked(shots, tracked)
                self.workspace.commit_now_and_then()

    def _tracked_clips(self) -> Iterator[tuple[list[Shot], Tracked]]:
        for shots in self._clips():
            if tracked := self.survey.tracked(shots):
                yield shots, tracked

    def _examples(self, guides: list[Row]) -> Examples:
        survey = self.survey
        examples = Examples({name for it in self.finder.classes if (name := survey.own_name(it))})
        for row in guides:
            proposals.learn_from_photo(survey.shot_of(row, False), examples)
        for shots, tracked in self._tracked_clips():
            proposals.learn_from_clip(shots, tracked, examples)
        for shot in survey.photos():
            proposals.learn_from_photo(shot, examples)
        return examples

    def _proposals(self, examples: Examples) -> Iterator[tuple[Shot, Proposal]]:
        for shots, tracked in self._tracked_clips():
            proposed = zip(shots, proposals.propose_for_clip(shots, tracked, examples), strict=True)
            yield from ((shot, proposal) for shot, proposal in proposed if shot.is_open)
        for shot in self.survey.photos():
            yield shot, proposals.propose_for_photo(shot, examples)
