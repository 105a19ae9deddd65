import pytest

from adalda import memory


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, membership, file):
    (tmp_path / "cgroup").write_text(membership + "\n")
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(f"{2**29}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    memory.require_memory(2**28, "A job", "")
    with pytest.raises(MemoryError, match=r"1\.0 GiB, and this process can have 0\.5"):
        memory.require_memory(2**30, "A job", "")
