"""Turns a recording's entries into JSON's values, and back, checking each against its type."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from softfloat.errors import SoftfloatError
from softfloat.jobs.record.entries import Digest

Loaders = Mapping[Any, Callable[[Digest], Any]]  # for the classes that are stored apart, by digest
_TAG = "is"


def encoded(value: Any) -> Any:
    """Returns a value as JSON can hold it. An object says which class it is of."""
    if is_dataclass(value):
        kind: Any = type(value)
        return {_TAG: kind.__name__} | {x: encoded(getattr(value, x)) for x in _stored(kind)}
    if isinstance(value, tuple):
        return list(map(encoded, value))
    if isinstance(value, Mapping):
        return {key: encoded(x) for key, x in value.items()}
    return value.hex() if isinstance(value, bytes) else value


def decoded(kind: Any, value: Any, place: str, loaders: Loaders) -> Any:
    """Returns the object of that type that `encoded` was given, or refuses the value."""
    origin, inner = get_origin(kind), get_args(kind)
    if kind in loaders:
        return loaders[kind](decoded(Digest, value, place, {}))
    if origin is UnionType and NoneType in inner:
        return None if value is None else decoded(inner[0], value, place, loaders)
    if (origin is UnionType or is_dataclass(kind)) and isinstance(value, dict):
        for choice in inner or [kind]:
            if choice.__name__ == value.get(_TAG):
                return _instance(choice, value, loaders)
    if origin is tuple and isinstance(value, list):
        return tuple(decoded(inner[0], x, f"{place}[{i}]", loaders) for i, x in enumerate(value))
    if origin is Mapping and isinstance(value, dict):
        return {key: decoded(inner[1], x, f"{place}[{key!r}]", {}) for key, x in value.items()}
    if kind is bytes and isinstance(value, str):
        with suppress(ValueError):
            return bytes.fromhex(value)
    if _is_plain(kind, value):
        return value
    raise SoftfloatError(f"{place} cannot be {value!r:.60}")


def _is_plain(kind: Any, value: Any) -> bool:
    """Tells whether a value is already of that type."""
    if kind is Digest:
        return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{64}", value))
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    return type(value) is kind and (kind is not int or 0 <= value < 2**64)


def _instance(kind: Any, value: dict[str, Any], loaders: Loaders) -> Any:
    if missing := [name for name in _stored(kind) if name not in value]:
        raise SoftfloatError(f"a {kind.__name__} lacks {missing[0]!r}")
    return kind(
        **{name: decoded(hint, value[name], name, loaders) for name, hint in _stored(kind).items()}
    )


@cache
def _stored(kind: Any) -> dict[str, Any]:
    """Returns the type of each field of a class that is stored."""
    hints = get_type_hints(kind)
    return {x.name: hints[x.name] for x in fields(kind) if x.metadata.get("is_stored", True)}
