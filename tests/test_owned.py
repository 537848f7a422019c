import json
import os

import pytest

from efbench.errors import InputError
from efbench.owned import OwnedFiles
from tests.study.studies import contents


@pytest.fixture
def owned(tmp_path):
    files = OwnedFiles(tmp_path, "set", "main.csv")
    files.write({"main.csv": "1", "sub/a.tex": "1", "sub/b.tex": "1"})
    return files


def test_a_set_replaces_the_earlier_one_and_nothing_else(owned, tmp_path):
    (tmp_path / "sub/b-2.tex").write_text("mine")
    owned.write({"main.csv": "2", "sub/a.tex": "2"})
    assert contents(tmp_path) == {"main.csv": b"2", "sub/a.tex": b"2", "sub/b-2.tex": b"mine"}
    owned.clear()
    assert contents(tmp_path) == {"sub/b-2.tex": b"mine"}


def test_edited_files_stay_and_are_named(owned, tmp_path, capsys):
    for name in ("a.tex", "b.tex", "a.efbench.tex"):
        (tmp_path / "sub" / name).write_text("mine")
    for text in "23":
        owned.write({"main.csv": text, "sub/a.tex": text})
    mine = dict.fromkeys(("sub/a.tex", "sub/b.tex", "sub/a.efbench.tex"), b"mine")
    assert contents(tmp_path) == mine | {"main.csv": b"3", "sub/a.efbench2.tex": b"3"}
    said = capsys.readouterr().err
    assert "a.tex (ours is sub/a.efbench2.tex)" in said
    assert f"earlier results: {tmp_path / 'sub/b.tex'}" in said
    (tmp_path / "sub/a.tex").unlink()
    assert owned.write({"sub/a.tex": "4"}) == {"sub/a.tex": tmp_path / "sub/a.tex"}
    assert not (tmp_path / "sub/a.efbench2.tex").exists()


def test_an_edited_main_file_stops_everything(owned, tmp_path):
    (tmp_path / "main.csv").write_text("mine")
    before = contents(tmp_path)
    for attempt in (owned.check, lambda: owned.write({"sub/a.tex": "2", "main.csv": "2"})):
        with pytest.raises(InputError, match=r"main\.csv was edited"):
            attempt()
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="makes links")
def test_links_and_folders_are_the_users(owned, tmp_path):
    (tmp_path / "sub/a.tex").rename(tmp_path / "kept.tex")
    (tmp_path / "sub/a.tex").symlink_to(tmp_path / "kept.tex")
    (tmp_path / "c.tex").mkdir()
    (tmp_path / "d.tex").symlink_to(tmp_path / "nowhere")
    written = owned.write({"sub/a.tex": "2", "c.tex": "2", "d.tex": "2"})
    assert [path.name for path in written.values()] == ["a.efbench.tex", "c.efbench.tex", "d.efbench.tex"]
    assert (tmp_path / "sub/a.tex").is_symlink()
    assert (tmp_path / "kept.tex").read_text() == "1"


@pytest.mark.parametrize("damage", ["", "[]", '{"files": 3}', '{"files": {"main.csv": 3}}'])
def test_a_damaged_record_owns_nothing(owned, tmp_path, damage):
    (tmp_path / ".efbench/set.json").write_text(damage)
    owned.clear()
    assert len(contents(tmp_path)) == 3


def test_a_record_cannot_lead_out_of_its_folder(owned, tmp_path):
    checksums = json.loads((tmp_path / ".efbench/set.json").read_text())["files"]["main.csv"]
    (tmp_path / "sub/.efbench").mkdir()
    (tmp_path / "sub/.efbench/set.json").write_text(json.dumps({"files": {"../main.csv": checksums}}))
    OwnedFiles(tmp_path / "sub", "set").clear()
    assert (tmp_path / "main.csv").exists()
