"""Paths from the home folder, and the helpers for sequences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gesturedata
from gesturedata.sequences import batched, evenly, interleaved
from tests.footage import labelled_photos


@pytest.fixture
def home(tmp_path, monkeypatch):
    """With labelled photos in `photos`. The current folder lies beside it."""
    labelled_photos(tmp_path / "home/photos", 3)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "home"


def test_a_tilde_is_the_home_folder_for_annotations(home):
    assert gesturedata.convert("~/photos", "~/out", images="~/photos", workers=1).images == 3
    assert (home / "out/data.yaml").exists() and not any(home.with_name("here").iterdir())
    assert gesturedata.import_annotations("~/out", workers=1).added == 3
    assert gesturedata.check("~/out", workers=1).images == 3


def test_a_tilde_is_the_home_folder_for_pipelines(home):
    (home / "mine.yaml").write_text("import: [{path: photos}]")
    assert gesturedata.run_pipeline("~/mine.yaml", dry_run=True).pipeline == home / "mine.yaml"


@given(st.integers(0, 3000), st.integers(2, 1000))
def test_sequences_against_numpy(length, size):
    items = range(length)
    assert evenly(items, size) == np.linspace(0, length - 1, min(size, length), dtype=int).tolist()
    batches = list(batched(items, size))
    assert batches == [part.tolist() for part in np.split(np.array(items), items[::size])[1:]]
    assert list(interleaved(batches)) == sorted(items, key=lambda item: item % size)
