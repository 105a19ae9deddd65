import os

import pytest

from adalda.atomic import write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    (path := tmp_path / "model.json").write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"model\.json"):
        write_atomically(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_and_the_permissions_survive(tmp_path):
    (path := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write_atomically(link, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
