import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewgate.decoding.files import read_limited, read_stream
from reviewgate.decoding.json import parse_json
from reviewgate.decoding.text import decode, decode_text, is_garbled
from reviewgate.decoding.values import as_bool, as_float, as_int, as_text
from reviewgate.decoding.xml import parse_xml
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError

LIMITS = Limits()


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_gives_the_same_data(encoding, mark):
    assert parse_json(f'{mark}{{"é": "漢 🙂"}}'.encode(encoding), "a", LIMITS) == {"é": "漢 🙂"}


@pytest.mark.parametrize("text", ["café", "“ok” – €5", "\x1b[31mé\x1b[0m", "# coding: latin-1\né"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_odd_texts_are_read_right(text, encoding):
    decoded = decode(text.encode(encoding))
    assert (decoded.text, decoded.guessed) == (text, encoding == "cp1252")


def test_a_stray_byte_makes_the_text_a_guess_whose_damage_shows():
    decoded = decode("say “café” ".encode() + b"\x93ok")
    assert decoded.guessed and decoded.text.startswith("say ") and decoded.text.endswith("ok")
    assert is_garbled(decoded.text) and not is_garbled("say “café”, naïve Ärger 漢")


def test_any_bytes_can_be_written_back_exactly():
    pieces = [b"\0", b"a", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"\x81", b"\xc3\xa9", b"\x93", b"\xd8"]
    chance = random.Random(1)
    for _ in range(1000):
        data = b"".join(chance.choices(pieces, k=chance.randrange(7)))
        decoded = decode(data)
        assert decoded.encode(decoded.text) == data


def test_an_archive_is_named_as_binary():
    with pytest.raises(ReviewgateError, match="binary"):
        decode_text(b"\x1f\x8b\x08\x00\xff", "a.gz")


def test_nan_and_lone_surrogates_never_come_out():
    text = r'{"a": NaN, "b": 1e999, "\ud800": "x\udc00", "pair": "\ud83d\ude00"}'
    assert parse_json(text, "a", LIMITS) == {"a": "NaN", "b": "1e999", "\ufffd": "x\ufffd", "pair": "😀"}


@pytest.mark.parametrize(
    "text", ['{"results": [1], "results": []}', r'{"a": {"results": 1, "results": 2}, "b": "\u003a"}']
)
def test_a_repeated_key_is_refused(text):
    with pytest.raises(ReviewgateError, match="'results' stands twice"):
        parse_json(text, "a", LIMITS)


def test_a_key_repeated_with_one_value_loses_nothing():
    assert parse_json('{"a": 1, "a": 1}', "a", LIMITS) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n "a": [1,\n', "a.json, line 3, column 1: the JSON is cut off"),
        ('{\n "a" 1}', "a.json, line 2, column 6: invalid JSON"),
        ("[1, ]", "comma"),
        ("{} x", "line 1, column 4: there is more text"),
        (f"[{'9' * 5000}]", "too many digits"),
    ],
    ids=["cut", "syntax", "comma", "trailing", "digits"],
)
def test_errors_name_the_place(text, message):
    with pytest.raises(ReviewgateError, match=message):
        parse_json(text, "a.json", LIMITS)


@pytest.mark.parametrize("depth", [201, 100_000])
def test_depth_is_limited(depth):
    assert parse_json("[" * 200 + "1" + "]" * 200, "a", LIMITS)
    with pytest.raises(ReviewgateError, match=r"limits\.depth"):
        parse_json("[" * depth + "1" + "]" * depth, "a", LIMITS)
    with pytest.raises(ReviewgateError, match=r"limits\.depth"):
        parse_xml("<a>" * depth + "</a>" * depth, "a", LIMITS)


@given(st.dictionaries(st.text(), st.lists(st.text() | st.integers())), st.booleans())
def test_json_agrees_with_the_standard_library(data, escaped):
    assert parse_json(json.dumps(data, ensure_ascii=escaped).encode(), "a", LIMITS) == data


def test_size_is_limited(tmp_path):
    path, small = tmp_path / "a.json", Limits(json_mib=0.001)
    path.write_bytes(b" " * 2000)
    assert len(read_limited(path, LIMITS)) == 2000
    with pytest.raises(ReviewgateError, match=r"limits\.json_mib"):
        read_limited(path, small)
    with pytest.raises(ReviewgateError, match=r"limits\.json_mib"):
        read_stream(io.BytesIO(b" " * 2000), "-", small)
    with pytest.raises(ReviewgateError, match="cannot be read"):
        read_limited(tmp_path / "absent", LIMITS)


def test_xml_entities_are_refused():
    with pytest.raises(ReviewgateError, match="entities"):
        parse_xml('<!DOCTYPE a [<!ENTITY x "y">]><a>&x;</a>', "a", LIMITS)


def test_xml_survives_a_wrong_declaration_and_terminal_escapes():
    data = '<?xml version="1.0" encoding="UTF-8"?><a>é&#27;\x01</a>'.encode("utf-16")
    assert parse_xml(data, "a", LIMITS).text == "é\ufffd\ufffd"


def test_values_are_read_leniently():
    assert [as_int(v) for v in ("12", 12.0, True, "1.5", 10**400, [])] == [12, 12, None, None, None, None]
    assert [as_float(v) for v in ("3.50", "nan", 10**400)] == [3.5, None, None]
    assert [as_text(v) for v in (1234567, False, " ", {})] == ["1234567", "false", None, None]
    assert [as_bool(v) for v in ("Yes", "off", "perhaps")] == [True, False, None]
