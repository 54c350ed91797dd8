import errno
import os
import stat

import pytest

from iktools.errors import InputError
from iktools.formats.files import write_atomically


def test_a_new_file_has_the_usual_permissions_and_nothing_is_left_beside_it(tmp_path):
    usual, written = tmp_path / "usual", tmp_path / "out.glb"
    usual.write_bytes(b"")
    write_atomically(written, b"new")
    assert written.read_bytes() == b"new"
    assert written.stat().st_mode == usual.stat().st_mode
    assert set(tmp_path.iterdir()) == {usual, written}


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    real, link = tmp_path / "real.glb", tmp_path / "link.glb"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (b"new", 0o640)


@pytest.mark.parametrize("old", [None, b"old"])
@pytest.mark.parametrize(
    ("trouble", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError, r"out\.glb: .*No space left"),
        (KeyboardInterrupt(), KeyboardInterrupt, None),
    ],
)
def test_a_failure_leaves_the_folder_as_it_was(
    tmp_path, monkeypatch, old, trouble, raised, message
):
    def fail(descriptor):
        raise trouble

    if old:
        (tmp_path / "out.glb").write_bytes(old)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised, match=message):
        write_atomically(tmp_path / "out.glb", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == ([old] if old else [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/out.glb", "no folder"), (".", "is a folder"), ("x" * 300, "too long")],
)
def test_a_place_that_cannot_be_written_is_bad_input(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_atomically(tmp_path / name, b"new")


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"new")
        assert reader.read() == b"new"
    assert pipe.is_fifo()
