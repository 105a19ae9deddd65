import os
import subprocess
import sys
from pathlib import Path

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


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="There is no /dev/stdout")
def test_a_redirected_stream_is_added_to(tmp_path):
    (log := tmp_path / "all.csv").write_text("old\n")
    code = "from adalda.atomic import write_atomically as write; write('/dev/stdout', 'new')"
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-c", code], stdout=stream, check=True)
    assert log.read_text() == "old\nnew"
