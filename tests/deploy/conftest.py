import shutil

import pytest

import gesturedata
from tests.evaluation.conftest import hands, run  # noqa: F401
from tests.training.conftest import lively, one_thread  # noqa: F401


@pytest.fixture(scope="session")
def deployment(run, tmp_path_factory):  # noqa: F811
    """The report of a real deployment, whose folder no test may change."""
    return gesturedata.deploy(run, tmp_path_factory.mktemp("deployed") / "model", workers=1)


@pytest.fixture
def folder(deployment, tmp_path):
    """A copy of that folder, in another place."""
    return shutil.copytree(deployment.folder, tmp_path / "my modèl")
