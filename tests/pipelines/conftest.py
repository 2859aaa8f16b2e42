import pytest
import yaml

import gesturedata
from tests.footage import labelled_photos


class Project:
    """A folder with a pipeline file, whose keys a test edits between runs."""

    def __init__(self, folder, workspace):
        self.folder, self.workspace = folder, workspace
        self.keys = {"import": [{"path": "photos"}]}
        self._clean_runs = 0

    @property
    def file(self):
        path = self.folder / "pipeline.yaml"
        path.write_text(yaml.safe_dump(self.keys, sort_keys=False))
        return path

    def run(self, **options):
        options = {"workspace": self.workspace, "workers": 1} | options
        return gesturedata.run_pipeline(self.file, **options)

    def work(self, **options):
        """Run, and tell the reason of each stage that had to."""
        steps = self.run(**options).stages
        return {s.stage: s.reason for s in steps if s.status in ("ran", "will run")}

    def dataset(self, workspace=None):
        """What would train: the version, which covers images, labels, splits and classes."""
        workspace = workspace or self.workspace
        target = workspace.with_name(f"{workspace.name}-export")
        return gesturedata.export(target, workspace=workspace, link=True, workers=1).version

    def clean_dataset(self):
        self._clean_runs += 1
        workspace = self.folder.parent / f"clean-{self._clean_runs}"
        self.run(workspace=workspace, until="augment")
        return self.dataset(workspace)

    def settles_as_a_clean_run(self):
        work = self.work()
        assert self.work() == {}
        assert self.dataset() == self.clean_dataset()
        return work


@pytest.fixture
def project(tmp_path, workspace):
    labelled_photos(tmp_path / "project" / "photos", 24, ("fist", "palm", "rock"))
    return Project(tmp_path / "project", workspace)


@pytest.fixture(scope="session")
def tiny():
    """The keys of the shortest real training."""
    return {"epochs": 1, "imgsz": 64, "batch": 8, "weights": "none"}
