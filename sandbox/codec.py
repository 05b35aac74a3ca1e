"""Plain data and arrays as bytes that are safe to read, whoever wrote them.

A message is a JSON list of tokens, then the raw bytes of its texts and arrays. None, booleans and
numbers stand for themselves; a string token is a tag, followed by sizes and items. The list is
flat, so that the JSON parser's depth is never the sender's choice.

Most of an oracle's messages are short tuples of words and float matrices, whose sizes repeat. They
take a shortcut to and from the same bytes, by their outline: each word's length or matrix's shape.
"""

import json
import math
import re
from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

MAX_DEPTH = 100
_HEADER = 8
_MAX_EMPTY_CELLS = 1_000_000
_MAX_EQUAL_HASHES = 256
_SCALARS = {type(None), bool, int, float}
_CONTAINERS = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_DTYPE = re.compile(r"[<>|][biufcSU][1-9]\d{0,5}")
_FLOAT = np.dtype("<f8")
_MAX_OUTLINE_ITEMS = 8
_MAX_OUTLINE_BYTES = 256
# With six digits, no empty matrix has more than _MAX_EMPTY_CELLS.
_OUTLINE_ITEM = re.compile(rb'"str",(\d{1,6})|"array",2,(\d{1,6}),(\d{1,6})')

_Outline = tuple[int | tuple[int, ...], ...]


class NotPlain(Exception):
    """A value is not plain data, or bytes are not a message."""


def encode(value: Any) -> bytes:
    if message := _encode_outlined(value):
        return message
    writer = _Writer()
    writer.write(value, 0)
    return b"".join([_head(writer.tokens), *writer.blobs])


def with_nan(value: Any) -> Any:
    """With NaN for what is masked or is pandas' NA. NumPy would use the number under a mask."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return math.nan
    if not isinstance(value, np.ma.MaskedArray) or value.dtype.names:
        return value
    if not np.ma.is_masked(value):
        return value.data
    wider = {"f": value.dtype, "c": value.dtype, "i": float, "u": float, "b": float}
    data = value.data.astype(wider.get(value.dtype.kind, object))
    data[np.ma.getmaskarray(value)] = math.nan
    return data[()] if value is np.ma.masked else data


def token_bytes(message: bytes) -> int:
    """The size of the part that takes far more memory once it is read."""
    return int.from_bytes(message[:_HEADER])


def decode(message: bytes) -> Any:
    """A new copy of the value, with arrays that can be written to."""
    end = _HEADER + token_bytes(message)
    try:
        if end <= _MAX_OUTLINE_BYTES and (outline := _outline_in(message[:end])):
            return _decode_outlined(outline, message, end)
        text = message[_HEADER:end]
        if not text.startswith(b"[") or text.count(b"[") != 1 or b"{" in text:
            raise ValueError("not a flat list")
        return _Reader(json.loads(text.decode("ascii")), memoryview(message)[end:]).read(0)
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise NotPlain("not a message") from error


def _head(tokens: list[Any]) -> bytes:
    try:
        text = json.dumps(tokens, separators=(",", ":")).encode()
    except ValueError:
        raise NotPlain("an integer with thousands of digits") from None
    return len(text).to_bytes(_HEADER) + text


@lru_cache
def _head_for(outline: _Outline) -> bytes:
    tokens = ["tuple", len(outline)]
    for size in outline:
        tokens += ["str", size] if isinstance(size, int) else ["array", 2, *size, _FLOAT.str]
    return _head(tokens)


@lru_cache
def _outline_in(head: bytes) -> _Outline | None:
    outline = tuple(
        int(length) if length else (int(rows), int(columns))
        for length, rows, columns in _OUTLINE_ITEM.findall(head)
    )
    return outline if _head_for(outline) == head else None


def _encode_outlined(value: Any) -> bytes | None:
    if type(value) is not tuple or len(value) > _MAX_OUTLINE_ITEMS:
        return None
    outline, blobs = [], []
    for item in value:
        if type(item) is np.ndarray and item.ndim == 2 and item.dtype == _FLOAT:
            outline.append(item.shape)
            blobs.append(item.tobytes())
        elif type(item) is str and item.isascii():
            outline.append(len(item))
            blobs.append(item.encode())
        else:
            return None
    return b"".join([_head_for(tuple(outline)), *blobs])


def _decode_outlined(outline: _Outline, message: bytes, at: int) -> tuple[Any, ...]:
    items = []
    for size in outline:
        if isinstance(size, int):
            items.append(message[at : at + size].decode(errors="surrogatepass"))
            at += size
        else:
            items.append(np.ndarray(size, _FLOAT, message, at).copy())
            at += items[-1].nbytes
    if at > len(message):
        raise ValueError("cut short")
    return tuple(items)


class _Writer:
    def __init__(self) -> None:
        self.tokens: list[Any] = []
        self.blobs: list[bytes] = []

    def write(self, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise NotPlain(f"data nested more than {MAX_DEPTH} deep")
        value = with_nan(value)
        if isinstance(value, np.ndarray | np.number | np.bool_):
            self._array(value, depth)
        elif value is None or isinstance(value, int | float):
            self.tokens.append(value)
        elif isinstance(value, str):
            self._blob("str", value.encode(errors="surrogatepass"))
        elif isinstance(value, bytes):
            self._blob("bytes", value)
        elif isinstance(value, complex):
            self.tokens += ["complex", value.real, value.imag]
        elif isinstance(value, dict):
            self.tokens += ["dict", len(value)]
            self._items(value.keys(), depth)
            self._items(value.values(), depth)
        else:
            self.tokens += [_container_tag(value), len(value)]
            self._items(value, depth)

    def _items(self, items: Any, depth: int) -> None:
        if _SCALARS.issuperset(map(type, items)):
            self.tokens.extend(items)
        else:
            for item in items:
                self.write(item, depth + 1)

    def _blob(self, tag: str, blob: bytes) -> None:
        self.tokens += [tag, len(blob)]
        self.blobs.append(blob)

    def _array(self, value: Any, depth: int) -> None:
        array = np.asarray(value)
        if array.dtype == object:
            self.tokens += ["objects", array.ndim, *array.shape]
            self._items(list(array.flat), depth)
        elif _DTYPE.fullmatch(array.dtype.str):
            tag = "array" if isinstance(value, np.ndarray) else "scalar"
            self.tokens += [tag, array.ndim, *array.shape, array.dtype.str]
            self.blobs.append(array.tobytes())
        else:
            raise NotPlain(f"an array of dtype {array.dtype}")


def _container_tag(value: Any) -> str:
    for tag, kind in _CONTAINERS.items():
        if isinstance(value, kind):
            return tag
    if isinstance(value, range):
        return "list"
    raise NotPlain(f"an object of type {type(value).__name__}")


class _Reader:
    def __init__(self, tokens: list[Any], blobs: memoryview) -> None:
        self._tokens = tokens
        self._blobs = blobs
        self._at = 0

    def read(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError("too deep")
        token = self._next()
        match token:
            case None | int() | float():
                return token
            case "str":
                return str(self._blob(self._size()), "utf-8", "surrogatepass")
            case "bytes":
                return bytes(self._blob(self._size()))
            case "complex":
                return complex(float(self._next()), float(self._next()))
            case "list" | "tuple":
                return _CONTAINERS[token](self._items(self._size(), depth))
            case "set" | "frozenset":
                return _CONTAINERS[token](self._keys(self._size(), depth))
            case "dict":
                size = self._size()
                return dict(zip(self._keys(size, depth), self._items(size, depth), strict=True))
            case "array":
                return self._array()
            case "scalar":
                return self._array().reshape(())[()]
            case "objects":
                shape = self._shape()
                return np.fromiter(self._items(math.prod(shape), depth), object).reshape(shape)
        raise ValueError("unknown tag")

    def _next(self) -> Any:
        self._at += 1
        return self._tokens[self._at - 1]

    def _size(self) -> int:
        size = self._next()
        if type(size) is not int or not 0 <= size < 2**40:
            raise ValueError("not a size")
        return size

    def _blob(self, size: int) -> memoryview:
        if size > len(self._blobs):
            raise ValueError("cut short")
        blob, self._blobs = self._blobs[:size], self._blobs[size:]
        return blob

    def _items(self, size: int, depth: int) -> list[Any]:
        tokens = self._tokens[self._at : self._at + size]
        if len(tokens) < size:
            raise ValueError("cut short")
        if str not in map(type, tokens):
            self._at += size
            return tokens
        del tokens  # or each level of nesting would hold a copy
        return [self.read(depth + 1) for _ in range(size)]

    def _keys(self, size: int, depth: int) -> list[Any]:
        keys = self._items(size, depth)
        # Keys chosen to share one hash make a set take quadratic time to build.
        if max(Counter(map(hash, keys)).values(), default=0) > _MAX_EQUAL_HASHES:
            raise ValueError("colliding keys")
        return keys

    def _shape(self) -> tuple[int, ...]:
        dimensions = self._size()
        if dimensions > 64:
            raise ValueError("too many dimensions")
        shape = tuple(self._size() for _ in range(dimensions))
        # An array of shape (10**12, 0) takes no bytes, and for ever to loop over.
        if 0 in shape and math.prod(filter(None, shape)) > _MAX_EMPTY_CELLS:
            raise ValueError("a vast empty array")
        return shape

    def _array(self) -> np.ndarray:
        shape, name = self._shape(), self._next()
        if not _DTYPE.fullmatch(name):
            raise ValueError("not a plain dtype")
        dtype = np.dtype(name)
        blob = self._blob(math.prod(shape) * dtype.itemsize)
        if dtype.kind == "U" and np.frombuffer(blob, name[0] + "u4").max(initial=0) > 0x10FFFF:
            raise ValueError("not text")
        if dtype.kind == "b":  # a byte other than 0 or 1 would count as true and as false
            return np.frombuffer(blob, np.uint8).reshape(shape).astype(bool)
        return np.frombuffer(blob, dtype).reshape(shape).copy()
