import json
import pickle
from collections import OrderedDict, namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stable_aad.sandbox.codec import NotPlain, decode, encode

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)
KEYS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
PLAIN = st.recursive(
    KEYS | st.binary(max_size=4),
    lambda inner: st.one_of(
        st.lists(inner, max_size=4),
        st.tuples(inner, inner),
        st.dictionaries(KEYS | st.tuples(KEYS), inner, max_size=3),
    ),
    max_leaves=10,
)
TAGS = ["list", "tuple", "set", "dict", "str", "array", "scalar", "objects", "complex", "<f8", "|O"]
COMPACT = (",", ":")
MATRIX = ["array", 2, 2, 1, "<f8"]


def message(tokens, blob=b""):
    text = tokens if isinstance(tokens, bytes) else json.dumps(tokens, separators=COMPACT).encode()
    return len(text).to_bytes(8) + text + blob


@SEEDED
@given(PLAIN)
def test_plain_data_comes_back_with_its_types(value):
    assert repr(decode(encode(value))) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        np.arange(12.0).reshape(3, 4).T,
        np.zeros((0, 3), dtype=np.int16),
        np.array(2.5),
        np.array([True, False]),
        np.array(["a", "ü"]),
        np.array([1, 2], dtype=">i4"),
        np.array([[1, "a"], [None, (2, 3)]], dtype=object),
        [np.float32(1.5), np.int64(3), np.float64("nan"), np.True_, 1j, -np.inf, "\ud800"],
        {frozenset({1}): {2}},
    ],
    ids=lambda value: type(value).__name__,
)
def test_arrays_and_scalars_come_back(value):
    assert repr(decode(encode(value))) == repr(value)


@pytest.mark.parametrize(
    "pair",
    [
        ("query", np.arange(6.0).reshape(2, 3).T),
        (np.array([[-0.0, np.nan]]), np.zeros((1, 0))),
        ("", np.ones((1, 1))),
        ("ü", np.ones((1, 1))),
        ("query", np.ones((1, 2), dtype=">f8")),
        ("query", np.ones((1, 2), dtype=int)),
        ("query", np.ma.masked_equal([[1.0, 2.0]], 2)),
    ],
    ids=range(7),
)
def test_the_shortcut_for_tuples_agrees_with_the_long_way(pair):
    assert encode(pair) == encode(namedtuple("Pair", "a b")(*pair))
    assert repr(decode(encode(pair))) == repr(decode(encode([pair]))[0])


@pytest.mark.parametrize("shape", [(2,), (1, 2)])
def test_a_decoded_array_is_a_copy_that_can_be_edited(shape):
    sent = encode((np.zeros(shape),))
    decode(sent)[0][0] = 1
    assert not decode(sent)[0].any()


def test_subclasses_arrive_as_their_plain_base():
    pair = namedtuple("Pair", "a b")(1, 2)
    assert repr(decode(encode([pair, OrderedDict(a=1), range(2)]))) == "[(1, 2), {'a': 1}, [0, 1]]"


def test_what_is_not_plain_is_named():
    loop = []
    loop.append(loop)
    with pytest.raises(NotPlain, match="type generator"):
        encode([(x for x in ())])
    with pytest.raises(NotPlain, match="nested"):
        encode(loop)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        pickle.dumps([1]),
        message(b"[" * 100_000),
        message(["list", 1] * 5000 + [0]),
        message(["list", 2**39]),
        message(["array", 1, 1, "|O8"], bytes(8)),
        message(["array", 1, 2**39, "<f8"]),
        message(["array", 2, 2**39, 0, "<f8"]),
        message(["array", 1, 1, "<U1"], b"\xff" * 4),
        message(["set", 1, "list", 0]),
        message(["set", 5000, *[k * (2**61 - 1) for k in range(5000)]]),
        message(b"[" + b"9" * 100_000 + b"]"),
        message(["tuple", 1, *MATRIX], bytes(15)),
        message(["tuple", 1, *MATRIX]),
        message(["tuple", 2, *MATRIX, "str", 2], bytes(17)),
        message(["tuple", 2, *MATRIX], bytes(16)),
        message(["tuple", 1, "str", 1], b"\xff"),
        message(["tuple", 1, "array", 2, 1, 1, "|O8"], bytes(8)),
        message(["tuple", 1, "array", 2, 2_000_000, 0, "<f8"]),
    ],
    ids=range(19),
)
def test_malformed_messages_are_refused(data):
    with pytest.raises(NotPlain):
        decode(data)


@settings(SEEDED, max_examples=300)
@given(st.lists(st.sampled_from([*TAGS, 0, 1, 2, -1, 1.5, None]), max_size=8), st.binary())
def test_any_tokens_give_plain_data_or_a_refusal(tokens, blob):
    try:
        value = decode(message(tokens, blob))
    except NotPlain:
        return
    assert repr(decode(encode(value))) == repr(value)


def test_what_is_masked_arrives_as_nan():
    missing = type("NAType", (), {})()
    whole, text = np.ma.masked_equal([1, 2], 2), np.ma.masked_equal(["a", "b"], "b")
    sent = [np.ma.masked, missing, whole, text, np.ma.array([3])]
    expected = [np.float64("nan"), np.nan, np.array([1, np.nan]), np.array(["a", np.nan], object)]
    assert repr(decode(encode(sent))) == repr([*expected, np.array([3])])
