"""Reads and writes files of buffers: arguments, dumped results, and what `save` writes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array
from softfloat.system.files import PathLike, open_output, require_writable, write_whole, writing

INPUT, EXPECTED, UNFUSED = "in_", "expected_", "expected_unfused_"
_NPY = b"\x93NUMPY"

Results = PathLike | Sequence[PathLike] | Mapping[Any, Any]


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
    keyed = re.fullmatch(r"(.*\.npz):([^:]*)", os.fspath(word))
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


def saved_arguments(path: PathLike, names: Sequence[str]) -> list[Array]:
    """Returns an archive's array for each of the parameters with those names."""
    arrays = _archive(path)
    keys = [key for key in arrays if key in names or not key.startswith(EXPECTED)]
    if len(keys) == len(names) == 1:
        return [_member(path, arrays, keys[0])]
    found = {
        _position(key if key in names else key.removeprefix(INPUT), names): key for key in keys
    }
    if len(keys) != len(names) or set(found) != set(range(len(names))):
        raise SoftfloatError(f"{path} holds {', '.join(keys)}; the kernel takes {', '.join(names)}")
    return [_member(path, arrays, found[i]) for i in range(len(names))]


def dumped(
    results: Results, names: Sequence[str], changed: Sequence[int]
) -> Iterator[tuple[int, Any]]:
    """Yields each result after its parameter's position. Those at `changed` must be there."""
    seen = set()
    for key, value in _named(results, names):
        if key is None and len(changed) != 1:
            raise SoftfloatError(
                f"the kernel changes {', '.join(names[i] for i in changed) or 'nothing'}: "
                "give each result as NAME=FILE, or all in an .npz file or a folder"
            )
        position = changed[0] if key is None else _position(key, names)
        if position is None or position in seen:
            problem = "is no parameter" if position is None else "comes twice"
            takes = f"the kernel takes {', '.join(names)}"
            raise SoftfloatError(f"in the results, {key or 'a buffer'} {problem}: {takes}")
        seen.add(position)
        yield position, read_array(value) if isinstance(value, str | os.PathLike) else value
    if missing := [names[i] for i in changed if i not in seen]:
        raise SoftfloatError(f"the results lack {', '.join(missing)}, which the kernel changes")


def _named(results: Results, names: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    """Yields each result after its key, or after None for a file that has no name given.

    A folder or an archive may also hold what `save` wrote, which is passed over.
    """

    def is_result(key: str) -> bool:
        return key in names or not (key.startswith((INPUT, EXPECTED, ".")) or key == "launch")

    if isinstance(results, Mapping):
        yield from results.items()
        return
    if not isinstance(results, str | os.PathLike | Sequence):
        raise SoftfloatError("the results are files, or a dictionary of arrays by name or position")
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
        elif path.is_dir():
            yield from ((f.stem, f) for f in sorted(path.iterdir()) if is_result(f.stem))
        elif path.suffix.lower() == ".npz":
            yield from ((key, f"{path}:{key}") for key in _archive(path) if is_result(key))
        else:
            yield None, path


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
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        write_whole(Path(path, f"{name}.bin"), data)
    write_whole(Path(path, "launch.json"), json.dumps(launch, indent=2).encode() + b"\n")


def _is_archive(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npz"
