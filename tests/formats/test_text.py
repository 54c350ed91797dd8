import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iktools.errors import InputError
from iktools.formats.text import decode_text, parse_exported_json, parse_typed_json

TEXT = '{"name": "Fuß",\n"size": 1}\n'
tricky_text = st.text('/*,]}[{"\\\n\xa0a ')
documents = st.recursive(
    st.integers() | tricky_text, lambda inner: st.lists(inner) | st.dictionaries(tricky_text, inner)
)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_way_to_save_text_reads_the_same(encoding, mark, newline):
    assert decode_text((mark + TEXT.replace("\n", newline)).encode(encoding)) == TEXT


def test_other_bytes_are_windows_1252_unless_marked():
    assert decode_text(TEXT.encode("cp1252")) == TEXT
    with pytest.raises(InputError, match="not text in UTF-8"):
        decode_text(TEXT.encode("utf-16")[:-1])


def test_comments_and_trailing_commas_pass():
    text = '// "a\n{"a": [1, /* 2, */ 3, // ]\n],\xa0"url": "x://y",}'
    assert parse_typed_json(text) == {"a": [1, 3], "url": "x://y"}


@given(documents)
def test_plain_json_is_never_changed(document):
    assert parse_typed_json(json.dumps(document, ensure_ascii=False)) == document


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": {"b": 1},\n"b": 2,\n"b": 3}', 'line 3: the key "b" is repeated'),
        ('/* one\ntwo */ {"a" 1}', "line 2, column 13: not valid JSON"),
        ("{'a': 1}", "straight double quotes"),
        ('{"a": [1, ', "cut short"),
        ('{"a": "b', "cut short"),
        ("[" * 101 + "]" * 101, "levels of nesting; the limit is 100"),
        ("1" * 5000, "too many digits"),
    ],
    ids=range(7),
)
def test_bad_json_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_typed_json(text)


def test_deep_exported_json_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        parse_exported_json("[" * 200_000)


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=12))
def test_utf_8_is_never_taken_for_another_encoding(name):
    text = json.dumps({"head": name}, ensure_ascii=False)
    assert decode_text(text.encode()) == text
