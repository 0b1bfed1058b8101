"""Writes a recording, so that it can be read whenever the writing stops."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from softfloat.errors import SoftfloatError
from softfloat.jobs.record import recording
from softfloat.jobs.record.encoding import encoded
from softfloat.jobs.record.entries import Digest, Launch, Program, RecordedDevice, Skipped
from softfloat.jobs.store import Store
from softfloat.system.files import PathLike, write_whole, writing


def digest_of(data: bytes) -> Digest:
    return Digest(hashlib.sha256(data).hexdigest())


class Writer:
    """Fills a new folder. One thread may use it at a time."""

    def __init__(self, folder: PathLike, command: Sequence[str]) -> None:
        self.folder, self.stored_bytes = Path(folder).absolute(), 0
        self._store = Store(str(self.folder / recording.CONTENTS))
        self._names: set[str] = set()
        header = {"format": recording.FORMAT, "version": recording.VERSION, "command": command}
        with writing(folder):
            if self.folder.exists() and any(self.folder.iterdir()):
                raise SoftfloatError(f"cannot record into {folder}: it is not empty")
            Path(self._store.folder).mkdir(parents=True)
            (self.folder / recording.LAUNCHES).touch()
            write_whole(self.folder / recording.HEADER, _line(header))

    def put(self, data: bytes) -> Digest:
        """Stores contents unless they are there already, and returns their name."""
        with writing("the recording"):
            try:
                name = self._store.put_array(np.frombuffer(data, np.uint8))
            except OSError:
                for partial in Path(self._store.folder).glob("*.*"):
                    partial.unlink()  # to leave room for listing the launch
                raise
        self.stored_bytes += 0 if name in self._names else len(data)
        self._names.add(name)
        return Digest(name)

    def put_program(self, program: Program, files: Mapping[str, bytes]) -> Program:
        """Stores a program with its files, and returns it with their folder."""
        folder = recording.program_folder(self.folder, self._put_description(program))
        for name in program.include_folders:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            if not (path := folder / name).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, data)
                self.stored_bytes += len(data)
        return replace(program, folder=folder)

    def append(self, entry: Launch | Skipped) -> None:
        """Adds an entry. A launch's contents and program must be stored already."""
        fields = encoded(entry)
        if isinstance(entry, Launch):
            fields["program"] = self._put_description(entry.program)
            fields["device"] = self._put_description(entry.device)
        with (self.folder / recording.LAUNCHES).open("ab", buffering=0) as stream:
            start, line = stream.tell(), _line(fields)
            if stream.write(line) < len(line):
                stream.truncate(start)  # only the last line may be torn
                raise SoftfloatError("the disk is full")

    def _put_description(self, described: Program | RecordedDevice) -> Digest:
        return self.put(_line(encoded(described)))


def _line(fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"
