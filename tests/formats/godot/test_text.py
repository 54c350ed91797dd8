import pytest
from hypothesis import given
from hypothesis import strategies as st

from iktools.errors import InputError
from iktools.formats.godot.text import Call, parse, section


def test_every_kind_of_value_is_read():
    first, second = parse(r"""; a comment
[node name="A [b]" groups=["x", "y"] id=PackedInt32Array(1, 2)]
text = "two
[lines] \"\u00e9\""
"a key" = &"name"
path = NodePath("../a:b")
typed = Array[ExtResource("1")]([1e-05, -inf, null])
map = Dictionary[String, int]({
"k": Object(BoneMap,"bone_map/Hips":&"pelvis","script":null)
})
mesh = PackedByteArray("AA)A=")
[editable path="a"]""")
    assert (first.attributes["name"], first.attributes["groups"]) == ("A [b]", ["x", "y"])
    values = first.properties
    assert (values["text"], values["a key"]) == ('two\n[lines] "é"', "name")
    assert values["path"] == Call("NodePath", ("../a:b",))
    assert values["typed"].arguments == ([1e-5, float("-inf"), None],)
    assert values["map"].arguments[0]["k"].properties["bone_map/Hips"] == "pelvis"
    assert (second.tag, second.line) == ("editable", 12)


@given(st.text())
def test_any_name_is_written_as_text(name):
    (read,) = parse(section("node", {"name": name}, {"bone": Call("&", (name,))}))
    assert (read.attributes, read.properties) == ({"name": name}, {"bone": name})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[node]\na = Vector3(1, 2", "line 2: it stops early"),
        ("[node]\na = 1\n<<<<<<< HEAD\n", "line 3: a merge conflict"),
        ("[node]\na = " + "[" * 200, "levels of nesting"),
        ("[node]\n\na = Vector3(1 2)", 'line 3: expected ","'),
    ],
)
def test_broken_text_is_refused_with_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)
