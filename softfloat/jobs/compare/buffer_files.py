"""Reads and writes files of buffers: arguments, dumped results, and what `save` writes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array
from softfloat.system.files import PathLike, open_output, require_writable, write_whole, writing

INPUT, EXPECTED, UNFUSED = "in_", "expected_", "expected_unfused_"
FORMAT = "format_"  # starts the name of the word that gives an image's format and shape
LAUNCH = "launch.json"
_SAVED = re.compile(r"(in|expected|format)[_-]")
_UNSAFE = re.compile(r"[^\w.]")  # in a file's name
_WORD = ".word"  # ends the name of a saved argument that is a word, such as null
_NPY = b"\x93NUMPY"

Results = PathLike | Sequence[PathLike] | Mapping[Any, Any] | Array


class RawBytes(NamedTuple):
    """The contents of a file that gives them no type."""

    data: Array


@contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except SoftfloatError:
        raise
    except Exception as error:  # NumPy and zipfile report damage in many ways
        raise SoftfloatError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def read_array(word: PathLike) -> Array | RawBytes:
    """Returns the array in FILE.npy, FILE.npz:NAME or an .npz of one array, or a file's bytes."""
    keyed = re.fullmatch(r"(?i)(.*\.npz):([^:]*)", os.fspath(word))
    path, key = keyed.groups() if keyed else (os.fspath(word), None)
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        arrays = _archive(path)
        if key in arrays or (key is None and len(arrays) == 1):
            return _member(path, arrays, key or next(iter(arrays)))
        raise SoftfloatError(f"name an array as {path}:NAME, one of {', '.join(arrays)}")
    if suffix in (".txt", ".csv", ".tsv", ".hex", ".json"):
        raise SoftfloatError(f"{path} is text: a buffer comes as .npy, .npz or raw bytes")
    with _reading(path):
        if suffix == _WORD:
            return np.array(Path(path).read_text("utf-8-sig").strip())
        size = Path(path).stat().st_size
        if not size:
            raise SoftfloatError(f"{path} is empty, or no regular file")
        data = np.memmap(path, np.uint8, "r")
        if suffix != ".npy" and data[:6].tobytes() != _NPY:
            return RawBytes(data)
        array = np.lib.format.open_memmap(path, "r")
    if array.offset + array.nbytes != size:
        raise SoftfloatError(
            f"{path} has {size - array.offset - array.nbytes:,} bytes after its array"
        )
    return array


def _archive(path: PathLike) -> Mapping[str, Array]:
    with _reading(path):
        arrays = np.load(path, "r")
    if not isinstance(arrays, Mapping):
        raise SoftfloatError(f"{path} is no archive of arrays")
    return arrays


def _member(path: PathLike, arrays: Mapping[str, Array], key: str) -> Array:
    with _reading(path):
        return arrays[key]


def _position(key: Any, names: Sequence[str]) -> int | None:
    """Returns the position that a key means: a parameter's name, or such as 2, arg2 or arr_2."""
    if key in names:
        return names.index(key)
    number = re.fullmatch(r"(?:arg|arr_)?(\d{1,4})", str(key))
    return int(number[1]) if number and int(number[1]) < len(names) else None


def saved_names(prefix: str, names: Sequence[str]) -> list[str]:
    """Returns the name under which `save` writes each parameter's array, such as in_x.

    If any two could be confused with each other or with a result, even where case is ignored, all
    have a form that no parameter's name has, such as in-0-x.
    """
    plain = [start + name for start in ("", INPUT, EXPECTED, UNFUSED, FORMAT) for name in names]
    is_distinct = len({name.casefold() for name in plain}) == len(plain)
    if is_distinct and not any(map(_UNSAFE.search, names)):
        return [prefix + name for name in names]
    return [f"{prefix[:-1]}-{i}-{_UNSAFE.sub('_', name)}" for i, name in enumerate(names)]


def saved_arguments(path: PathLike, names: Sequence[str]) -> list[Array | RawBytes]:
    """Returns what an archive or a saved folder holds for each parameter, given their names."""
    members = dict(_members(path))
    keys = _saved_inputs(members, names)
    if keys is None:  # the user made it, and so named the arrays
        keys = [key for key in members if key in names or not key.startswith(EXPECTED)]
        found = {_position(k if k in names else k.removeprefix(INPUT), names): k for k in keys}
        if len(keys) == len(names) and set(found) == set(range(len(names))):
            keys = [found[i] for i in range(len(names))]
        elif not len(keys) == len(names) == 1:
            held = ", ".join(keys)
            raise SoftfloatError(f"{path} holds {held}; the kernel takes {', '.join(names)}")
        return [read_array(members[key]) for key in keys]
    return [
        np.array(f"{read_array(members[word])}:{members[key]}")
        if word in members
        else read_array(members[key])
        for key, word in zip(keys, saved_names(FORMAT, names), strict=True)
    ]


def _members(path: PathLike) -> list[tuple[str, PathLike]]:
    """Returns the name of each array in an archive or a folder, with what `read_array` takes."""
    if not Path(path).is_dir():
        return [(key, f"{path}:{key}") for key in _archive(path)]
    files = sorted(Path(path).iterdir())
    return [(file.stem, file) for file in files if file.name != LAUNCH and file.name[0] != "."]


def _saved_inputs(keys: Iterable[str], names: Sequence[str]) -> list[str] | None:
    """Returns the keys of the inputs, if `save` wrote these keys for parameters with those names.

    Release 0.2.0 wrote in_NAME even where that is another parameter's name.
    """
    present = {key for key in keys if key.startswith((INPUT, "in-"))}
    for inputs in (saved_names(INPUT, names), [INPUT + name for name in names]):
        if set(inputs) <= present <= {*inputs, *names}:
            return inputs
    return None


def dumped(
    results: Results, names: Sequence[str], changed: Sequence[int]
) -> Iterator[tuple[int, Any]]:
    """Yields each result after its parameter's position. Those at `changed` must be there."""
    seen = set()
    for key, value in _named(results, names):
        if key is None and len(changed) != 1:
            listed = ", ".join(names[i] for i in changed) or "nothing"
            form = "in a dictionary of arrays by name or position"
            if isinstance(value, os.PathLike):
                form = "as NAME=FILE, or all in an .npz file or a folder"
            raise SoftfloatError(f"the kernel changes {listed}: give each result {form}")
        position = changed[0] if key is None else _position(key, names)
        if position is None or position in seen:
            problem = "is no parameter" if position is None else "comes twice"
            takes = f"the kernel takes {', '.join(names)}"
            raise SoftfloatError(f"in the results, {key or 'a buffer'} {problem}: {takes}")
        seen.add(position)
        yield position, read_array(value) if isinstance(value, str | os.PathLike) else value
    if missing := [i for i in changed if i not in seen]:
        listed = ", ".join(names[i] for i in missing)
        advice = "".join(
            f"; if {names[i]} is also the name of a saved array, call the result arg{i}"
            for i in missing
            if _SAVED.match(names[i])
        )
        raise SoftfloatError(f"the results lack {listed}, which the kernel changes{advice}")


def _named(results: Results, names: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    """Yields each result after its key, or after None for a file or array that has no name."""
    if isinstance(results, Mapping):
        yield from results.items()
        return
    if hasattr(results, "__array__") or isinstance(results, bytes | bytearray):
        yield None, results
        return
    if not isinstance(results, str | os.PathLike | Sequence):
        raise SoftfloatError(
            "the results are files, an array, or a dictionary of arrays by name or position"
        )
    for position, source in enumerate(
        [results] if isinstance(results, str | os.PathLike) else results
    ):
        if not isinstance(source, str | os.PathLike):
            if source is not None:
                yield position, source
            continue
        path, pair = Path(source), re.fullmatch(r"(\w+)=(.+)", os.fspath(source))
        if pair and not path.exists():
            yield pair[1], pair[2]
        elif path.is_dir() or _is_archive(path):
            yield from _without_saved(_members(path), names)
        else:
            yield None, path


def _without_saved(
    members: list[tuple[str, PathLike]], names: Sequence[str]
) -> list[tuple[str, PathLike]]:
    """Returns the members of a folder or an archive, less those that `save` wrote."""
    results = set(names)
    if _saved_inputs((key for key, _ in members), names) == [INPUT + name for name in names]:
        results -= {
            prefix + name for prefix in (INPUT, EXPECTED, UNFUSED, FORMAT) for name in names
        }
    return [(key, member) for key, member in members if key in results or not _SAVED.match(key)]


def require_savable(path: PathLike, inputs: Sequence[PathLike]) -> None:
    """Refuses a path that is no .npz file or empty folder, or that would replace an input."""
    if (Path(path).suffix and not _is_archive(path)) or path == "-":
        raise SoftfloatError(f"cannot save in {path}: name an .npz file, or a new folder")
    if _is_archive(path) or not Path(path).is_dir():
        require_writable(path, *inputs)
    elif any(Path(path).iterdir()):
        raise SoftfloatError(f"cannot save in {path}: that folder is not empty")


def save(path: PathLike, arrays: Mapping[str, Array], launch: Mapping[str, Any]) -> None:
    """Writes the arrays as an archive, or as a folder of raw files with launch.json last."""
    if _is_archive(path):
        with open_output(path) as output:
            np.savez(output, allow_pickle=False, **arrays)
        return
    with writing(path):
        Path(path).mkdir(exist_ok=True)
    for name, array in arrays.items():
        if array.dtype.kind == "U":
            write_whole(Path(path, name + _WORD), f"{array}\n".encode())
        else:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
            write_whole(Path(path, f"{name}.bin"), data)
    write_whole(Path(path, LAUNCH), json.dumps(launch, indent=2).encode() + b"\n")


def _is_archive(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npz"
