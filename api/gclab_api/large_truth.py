"""Reads the truth of a large request in batches, straight from its bytes into arrays.

As Python objects, 64 MiB of JSON can take gigabytes. Decoding it in one call would also hold the
interpreter's lock, and so every other request, for seconds. msgspec checks the syntax and finds the
truth without making objects. The rest of this file cuts it into batches for a library to decode.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from pydantic_core import from_json

from gccore.base import Array, InputError
from gccore.evaluation import NOT_A_MATRIX, EdgeSet, Pair, as_matrix
from gclab_store.errors import TooLargeError

MOST_CELLS = 12_000_000  # three graphs of 2,000 channels
MOST_EDGES = 4_000_000  # every pair of 2,000 channels
MOST_NAMES = 50_000  # edges may also name the columns that were left out
MOST_CHARACTERS = 5_000_000  # of those names together
BATCH_BYTES = 1 << 16  # about a millisecond's work
NOT_EDGES = 'A truth\'s edges are a list of pairs of channel names, such as [["a", "b"]].'

_ABSENT = msgspec.Raw(b"null")
_PAIRS = msgspec.json.Decoder(list[Pair])
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b"[],")


class _Truth(msgspec.Struct):
    edges: msgspec.Raw = _ABSENT
    matrix: msgspec.Raw = _ABSENT


class _Request(msgspec.Struct):
    truth: _Truth | None = None


@dataclass(frozen=True)
class Place:
    """`body[start:stop]` is the value of the truth's `key`."""

    key: str
    start: int
    stop: int


def find(body: bytes) -> Place | None:
    """Where the larger of the truth's edges and matrix lies. Bad syntax raises ValueError."""
    try:
        truth = msgspec.json.decode(body, type=_Request).truth or _Truth()
    except msgspec.ValidationError:  # the body or its truth is not an object
        return None
    key, value = max(msgspec.structs.asdict(truth).items(), key=lambda item: len(item[1]))
    if value == _ABSENT:
        return None
    # A Raw is a view of the body, so the two addresses give its offset.
    start = np.frombuffer(value, np.uint8).ctypes.data - np.frombuffer(body, np.uint8).ctypes.data
    return Place(key, start, start + len(value))


def read(body: bytes, place: Place) -> Array | EdgeSet:
    is_matrix = place.key == "matrix"
    try:
        if body.startswith(b"[", place.start):
            if is_matrix:
                return _matrix(body, place.start, place.stop)
            batches = _pairs(body, place.start + 1, place.stop - 1)
            return EdgeSet.gather(batches, MOST_NAMES, MOST_CHARACTERS)
    except InputError:
        raise
    except ValueError:  # from either decoder, or from the checks below
        pass
    raise InputError(f"truth.{place.key}: {NOT_A_MATRIX if is_matrix else NOT_EDGES}")


def _matrix(body: bytes, start: int, stop: int) -> Array:
    """The cells are decoded as flat lists, and the brackets and commas give their shape."""
    if body.count(b",", start, stop) >= MOST_CELLS:
        raise TooLargeError(
            f"The truth matrix has more than {MOST_CELLS:,} cells, which is the limit. "
            "Give fewer graphs, or fit with --local."
        )
    cells, structure = [], bytearray()
    while start < stop:
        comma = body.find(b",", start + BATCH_BYTES, stop)
        batch = body[start : stop if comma < 0 else comma]
        if len(batch) > 2 * BATCH_BYTES or b'"' in batch:  # no number is that long, or quoted
            raise ValueError
        # Not by msgspec, which takes hundreds of times as long over a number such as 1e308.
        cells.append(as_matrix([from_json(b"[%b]" % batch.translate(None, b"[]"))])[0])
        structure += batch.translate(None, _NOT_STRUCTURE) + b"," * (comma >= 0)
        start += len(batch) + 1
    flat, shape = np.concatenate(cells), _shape(structure)
    if flat.size != np.prod(shape):  # `[]` has the structure of `[0]`
        raise ValueError
    return flat.reshape(shape)


def _shape(structure: bytearray) -> list[int]:
    """(3, 2) for `[[,],[,],[,]]`. The first list at each depth sets what the others must be."""
    depth = 3 if structure.startswith(b"[[[") else 2
    shape: list[int] = []
    item = b""
    for level in range(1, depth + 1):
        length = structure.find(b"]" * level) + level - (depth - level)
        shape.insert(0, max((length - 1) // (len(item) + 1), 1))
        item = b"[%b%b]" % ((item + b",") * (shape[0] - 1), item)
    if item != structure:
        raise ValueError
    return shape


def _pairs(body: bytes, start: int, stop: int) -> Iterator[list[Pair]]:
    """Batches of the list whose items lie from `start` to `stop`."""
    edges = 0
    while start < stop:
        batch = body[start : min(start + BATCH_BYTES, stop)]
        if start + len(batch) < stop:
            batch = batch[: _end_of_last_pair(batch)]
        yield (pairs := _PAIRS.decode(b"[%b]" % batch))
        if (edges := edges + len(pairs)) > MOST_EDGES:
            raise TooLargeError(
                f"The truth has more than {MOST_EDGES:,} edges, which is the limit. "
                "Give each edge once, or give a matrix."
            )
        start = body.find(b",", start + len(batch), stop) + 1 or stop


def _end_of_last_pair(batch: bytes) -> int:
    """A bracket may be part of a name. It is if an odd number of quotes come before it."""
    if b"\\" in batch:
        batch = batch.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    end = len(batch)
    for _ in range(3):  # past the two names of a pair that was cut
        end = batch.rfind(b"]", 0, end)
        if end < 0:
            break
        if batch.count(b'"', 0, end) % 2 == 0:
            return end + 1
        end = batch.rfind(b'"', 0, end)
    raise ValueError
