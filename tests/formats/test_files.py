import pytest

from iktools.capacity import Capacity
from iktools.errors import InputError
from iktools.formats.files import beside, read_bytes

SMALL = Capacity("bytes", 100)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"x" * 101, "101 bytes; the limit is 100"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["empty", "large", "lfs"],
)
def test_unusable_content_is_explained(tmp_path, content, message):
    (tmp_path / "hero.glb").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_bytes(tmp_path / "hero.glb", SMALL)


@pytest.mark.parametrize(
    ("name", "message"),
    [("heor.glb", 'Did you mean "hero.glb"'), ("", "a folder"), ("a\0b", "cannot be read")],
)
def test_a_wrong_path_is_explained(tmp_path, name, message):
    (tmp_path / "hero.glb").touch()
    with pytest.raises(InputError, match=message):
        read_bytes(tmp_path / name, SMALL)


def test_a_path_typed_on_windows_is_found(tmp_path):
    (tmp_path / "Rigs").mkdir()
    (tmp_path / "Rigs" / "Hero.glb").write_bytes(b"x" * 100)
    assert read_bytes(beside(tmp_path, "rigs\\HERO.glb"), SMALL) == b"x" * 100
    assert beside(tmp_path, "absent\\a.glb") == tmp_path / "absent" / "a.glb"
