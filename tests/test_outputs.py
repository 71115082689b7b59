"""Outputs appear together or not at all, and nothing goes that we did not write."""

import os
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from outlier_checks import storage
from outlier_checks.atomic import Outputs
from outlier_checks.errors import FileError


def write_folder(path, *names, text="new"):
    with Outputs() as outputs:
        draft = outputs.folder(path)
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.name != "_OUTLIER_CHECKS")
    return {str(p.relative_to(folder)): p.is_dir() or p.read_text() for p in files}


def test_a_folder_keeps_its_mode_and_the_users_files(tmp_path):
    write_folder(out := tmp_path / "out", "a.parquet", "g=1/b.parquet", text="old")
    (out / "notes.txt").write_text("mine")
    (out / "own.parquet").write_text("mine")
    out.chmod(0o700)
    with Outputs() as outputs:
        (outputs.folder(out) / "a.parquet").write_text("new")
        outputs.write_text(out / "report.md", "report")
    assert contents(tmp_path) == {
        "out": True,
        "out/a.parquet": "new",
        "out/notes.txt": "mine",
        "out/own.parquet": "mine",
        "out/report.md": "report",
    }
    assert out.stat().st_mode & 0o777 == 0o700
    with pytest.raises(FileError, match=r"would overwrite own\.parquet"):
        write_folder(out, "own.parquet")
    assert (out / "a.parquet").read_text() == "new"


def test_a_manifest_cannot_name_files_outside_its_folder(tmp_path):
    write_folder(out := tmp_path / "out", "a.parquet")
    (tmp_path / "mine.txt").write_text("mine")
    (out / "_OUTLIER_CHECKS").write_text('["a.parquet", "../mine.txt"]')
    write_folder(out, "b.parquet")
    assert contents(tmp_path) == {"out": True, "out/b.parquet": "new", "mine.txt": "mine"}


def test_a_directory_without_a_valid_manifest_is_refused(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("_OUTLIER_CHECKS", "a.parquet"):
        (out / name).touch()
    with pytest.raises(FileError, match="empty the directory once"):
        write_folder(out, "a.parquet")
    assert contents(tmp_path) == {"out": True, "out/a.parquet": ""}


def test_a_backup_that_cannot_be_restored_is_kept_and_named(tmp_path, monkeypatch):
    (tmp_path / "first").write_text("old")
    replace, targets = Path.replace, []

    def fail_after_two_renames(source, target):
        targets.append(target)
        if len(targets) > 2:
            raise OSError(5, "Input/output error")
        return replace(source, target)

    def write_both():
        with Outputs() as outputs:
            outputs.write_text(tmp_path / "first", "new")
            outputs.write_text(tmp_path / "second", "new")

    monkeypatch.setattr(Path, "replace", fail_after_two_renames)
    with pytest.raises(FileError, match="first: cannot roll back") as raised:
        write_both()
    assert Path(str(raised.value).rpartition("content is in ")[2]).read_text() == "old"


def test_when_a_later_rename_fails_the_earlier_ones_are_undone(tmp_path, monkeypatch):
    (tmp_path / "first").write_text("old")
    replace = Path.replace

    def failing(source, target):
        if Path(target).name == "third":
            raise OSError(5, "Input/output error")
        return replace(source, target)

    def write_all():
        with Outputs() as outputs:
            for name in ("first", "second", "third"):
                outputs.write_text(tmp_path / name, "new")

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(FileError, match="third: cannot write"):
        write_all()
    assert contents(tmp_path) == {"first": "old"}


def test_a_transaction_that_cannot_commit_takes_the_files_with_it(tmp_path):
    @contextmanager
    def doomed():
        yield
        raise FileError("connection lost")

    def write_both():
        with Outputs() as outputs:
            outputs.enlist(doomed())
            outputs.write_text(tmp_path / "report", "new")

    (tmp_path / "report").write_text("old")
    with pytest.raises(FileError, match="connection lost"):
        write_both()
    assert contents(tmp_path) == {"report": "old"}


@pytest.mark.parametrize("pattern", ["data", "data/", "./data", "data/**/*.pq", "data/*/b.pq"])
def test_files_are_listed_with_their_place_below_the_folder(tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(tmp_path)
    Path("data/g=1").mkdir(parents=True)
    Path("data/g=1/b.pq").touch()
    assert [str(place) for _, place in storage.list_files(pattern)] == ["g=1/b.pq"]


@pytest.mark.parametrize(
    ("pattern", "listed"),
    [
        (r"C:\data", r"C:\data\g=1\b.pq"),
        ("C:/data", r"C:\data\g=1\b.pq"),
        (r".\data", r"data\g=1\b.pq"),
        (r"data\*\*.pq", r"data\g=1\b.pq"),
        ("data/**/*.pq", r"data\g=1\b.pq"),
        (r"\\server\share\*\b.pq", r"\\server\share\g=1\b.pq"),
    ],
)
def test_windows_paths_are_listed(monkeypatch, pattern, listed):
    disk = SimpleNamespace(
        is_folder=lambda path: "*" not in path, exists=lambda path: False, files=lambda _: [listed]
    )
    monkeypatch.setattr(storage, "store_of", lambda location: disk)
    monkeypatch.setattr(storage, "os", SimpleNamespace(sep="\\", fspath=os.fspath))
    assert [(file, str(name)) for file, name in storage.list_files(pattern)] == [
        (listed, "g=1/b.pq")
    ]
