"""Storing typed records: dataclasses whose fields are arrays, what JSON holds, or more records.

In a file each array stays an array, and a line of JSON says where it belongs. Nothing is pickled.
"""

import json
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

_ARRAY = "\0array"  # marks an array's place; no name of a channel or a state holds a NUL


def save(record: Any, file: IO[bytes]) -> None:
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {_ARRAY: name}
        if isinstance(value, np.generic):
            return value.item()
        return {field.name: getattr(value, field.name) for field in fields(value)}

    layout = np.frombuffer(json.dumps(record, default=encode).encode(), np.uint8)
    np.savez(file, allow_pickle=False, layout=layout, **arrays)


def load(kind: Any, path: Path) -> Any:
    """The record of that type which `save` wrote."""
    with np.load(path) as saved:

        def decode(value: dict[str, Any]) -> Any:
            return saved[value[_ARRAY]] if _ARRAY in value else value

        return rebuild(kind, json.loads(saved["layout"].tobytes(), object_hook=decode))


def rebuild(kind: Any, plain: Any) -> Any:
    """A record of that type from dicts, lists and arrays. Keys that it lacks are passed over."""
    return _adapter(kind).validate_python([plain])[0]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """In a list, since pydantic takes a configuration for anything but a bare dataclass."""
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))
