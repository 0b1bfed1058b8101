"""Reads a recording, one entry at a time, and believes nothing in it unchecked.

A recording of version 1 is a folder with these files:

    recording.json    the format's name and version, and the command
    launches.jsonl    a line for each `Launch` or `Skipped` of `entries`, written as it ends
    contents/DIGEST   buffers and images, and the JSON of each `Program` and `RecordedDevice`
    programs/NAME/    a program's source and headers; NAME is the start of its JSON's digest
"""

from __future__ import annotations

import hashlib
import json
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from softfloat.codegen.ir.source import Source
from softfloat.devices.macros import included_files
from softfloat.errors import SoftfloatError
from softfloat.jobs.record.encoding import decoded
from softfloat.jobs.record.entries import (
    Buffer,
    Digest,
    Image,
    Launch,
    Program,
    RecordedDevice,
    Skipped,
)
from softfloat.jobs.store import Store
from softfloat.system.files import PathLike, open_input, read_whole

FORMAT, VERSION = "softfloat recording", 1
HEADER, LAUNCHES, CONTENTS = "recording.json", "launches.jsonl", "contents"
UNKNOWN_KERNEL = "(unknown)"
MAX_JSON = 4 << 20  # bytes in a line or a description


def program_folder(recording: Path, digest: Digest) -> Path:
    return recording / "programs" / digest[:12]


def is_recording(path: PathLike) -> bool:
    return Path(path, HEADER).is_file()


class Recording:
    """A folder that `record` wrote. Iterating over it gives each `Launch` and `Skipped`."""

    def __init__(self, folder: PathLike) -> None:
        if not is_recording(folder):
            raise SoftfloatError(f"{folder} is no recording: it has no {HEADER}")
        self.name, self.folder = Path(folder), Path(folder).resolve()
        self.store = Store(str(self.folder / CONTENTS))  # to be read only
        with _naming(self.name / HEADER):
            header = _parsed(read_whole(self._plain_file(self.folder / HEADER), MAX_JSON))
            if not isinstance(header, dict) or header.get("format") != FORMAT:
                raise SoftfloatError("`softfloat record` did not write it")
            if (version := decoded(int, header.get("version"), "version", {})) != VERSION:
                raise SoftfloatError(
                    f"it has version {version}, and this softfloat reads {VERSION}"
                )
            words = header.get("command")
            self.command: tuple[str, ...] = decoded(tuple[str, ...], words, "command", {})
        self._verify = lru_cache(4096)(self._verify_file)
        self._loaders = {
            Program: lru_cache(256)(self._program),
            RecordedDevice: lru_cache(16)(lambda digest: self._described(RecordedDevice, digest)),
        }

    def __iter__(self) -> Iterator[Launch | Skipped]:
        """Yields the entries. Launches come in order, and repeats of a `Skipped` come last.

        One more `Skipped` stands for any launches that the list should have, and lacks.
        """
        with _naming(self.name):
            path = self._plain_file(self.folder / LAUNCHES)
        numbers, listed = set[int](), 0
        with open_input(path) as stream:
            for number in count(1):
                with _naming(f"{self.name / LAUNCHES}:{number}"):
                    line = stream.readline(MAX_JSON + 1)
                    if len(line) > MAX_JSON:
                        raise SoftfloatError(f"the line is longer than {MAX_JSON >> 20} MiB")
                    if not line or _is_torn(line):
                        break
                    if not line.removeprefix(BOM_UTF8).strip():
                        continue
                    entry = decoded(Launch | Skipped, _parsed(line), "an entry", self._loaders)
                    if isinstance(entry, Launch):
                        self._check_contents(entry)
                    if entry.number in numbers:
                        raise SoftfloatError(f"launch {entry.number} is listed twice")
                numbers.add(entry.number)
                listed += entry.count if isinstance(entry, Skipped) else 1
                yield entry
        last = max(numbers, default=0) + bool(line)  # a torn line was of one more
        if last > listed:
            reason = f"{LAUNCHES} was cut short or edited"
            yield Skipped(last, 0, UNKNOWN_KERNEL, reason, by_choice=False, count=last - listed)

    def _check_contents(self, launch: Launch) -> None:
        for memory in (x for x in launch.arguments if isinstance(x, Buffer | Image)):
            for digest in (memory.before, memory.after):
                path = self._plain_file(self.folder / CONTENTS / digest)
                if (size := path.stat().st_size) != memory.size:
                    raise SoftfloatError(
                        f"{CONTENTS}/{digest} has {size:,} bytes, and should have {memory.size:,}"
                    )
                self._verify(path, digest)

    def _program(self, digest: Digest) -> Program:
        folder = program_folder(self.folder, digest)
        program: Program = replace(self._described(Program, digest), folder=folder)
        for name, file_digest in program.files.items():
            self._verify(folder / name, file_digest)
        # A file that is not listed could be found before a header that is.
        for path in folder.rglob("*"):
            is_listed = path.relative_to(folder).as_posix() in program.files
            if path.is_symlink() or not (is_listed or path.is_dir() or path.name.startswith(".")):
                raise SoftfloatError(f"{path.relative_to(self.folder)} was not recorded")
        if program.form == "cl":
            for path in included_files(Source.read(program.path, program.options)):
                if not path.resolve().is_relative_to(folder):
                    raise SoftfloatError(f"its program includes {path}, which is outside it")
        return program

    def _described(self, kind: type, digest: Digest) -> Any:
        path = self.folder / CONTENTS / digest
        self._verify(path, digest)
        with _naming(f"{CONTENTS}/{digest}"):
            return decoded(kind, _parsed(read_whole(path, MAX_JSON)), f"a {kind.__name__}", {})

    def _verify_file(self, path: Path, digest: Digest) -> None:
        """Refuses a file that has changed, since a sound device would be blamed for that."""
        with self._plain_file(path).open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
                raise SoftfloatError(
                    f"{path.relative_to(self.folder)} has changed since it was recorded. "
                    "It is damaged or edited, or its line endings were converted"
                )

    def _plain_file(self, path: Path) -> Path:
        """Returns the path, or refuses it unless it is a regular file that no link leads to."""
        if not path.is_file() or path.resolve() != path:
            fault = "is a link, or no regular file" if path.exists() else "is missing"
            raise SoftfloatError(f"{path.relative_to(self.folder)} {fault}")
        return path


def _parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise SoftfloatError(f"it is not JSON: {error}") from None


def _is_torn(line: bytes) -> bool:
    """Tells whether this is a last line that a crash cut short."""
    if not line.endswith(b"\n"):
        try:
            _parsed(line)
        except SoftfloatError:
            return True
    return False


@contextmanager
def _naming(place: object) -> Iterator[None]:
    """Puts the place before the message of an error in the block."""
    try:
        yield
    except (SoftfloatError, OSError, UnicodeError) as error:
        raise SoftfloatError(f"{place}: {error}") from None
