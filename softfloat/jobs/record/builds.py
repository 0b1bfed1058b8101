"""Gathers what a program was built from, in a form that compiles on any machine."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from softfloat.codegen.ir.options import OptionKind, of_kinds
from softfloat.codegen.ir.source import Source
from softfloat.devices import macros
from softfloat.errors import SoftfloatError
from softfloat.jobs.record.encoding import decoded, encoded
from softfloat.jobs.record.entries import option_words
from softfloat.jobs.record.link import Unrecordable
from softfloat.jobs.record.writer import digest_of
from softfloat.system.cache import cache_folder, store, stored

MAIN = "kernel.cl"
_FOUND, _EMBEDDED = "include", "embedded"  # the folders of headers from the disk, and from memory
_DEFINED = re.compile(rb"^[ \t]*#[ \t]*(?:define|undef)[ \t]+(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Build:
    """A program's files and options, as they were when it was built."""

    form: Literal["cl", "spv", "bc"]
    options: str
    files: Mapping[str, bytes]
    include_folders: tuple[str, ...] = ()
    tested_macros: tuple[str, ...] = ()

    def with_arithmetic_of(self, options: str) -> Build:
        """Returns it with those options of a later step that can change its results."""
        known = option_words(self.options)
        added = [
            x for x in of_kinds(option_words(options), OptionKind.ARITHMETIC) if x not in known
        ]
        return replace(self, options=" ".join([self.options, *added]))


def of_source(text: bytes, options: str, cwd: Path, embedded: Mapping[str, bytes]) -> Build:
    """Returns a build with the headers that the source may include, each under its whole path."""
    words = of_kinds(option_words(options), OptionKind.PREPROCESSOR)
    folders = [cwd, *(cwd / word[2:] for word in words if word.startswith("-I"))]
    words = [word for word in words if not word.startswith("-I")] + [f"-I{x}" for x in folders]
    whole = b"\n".join([text, *embedded.values()])
    source = Source("cl", whole, "a program", folder=str(cwd), options=tuple(words))
    headers = macros.included_files(source)
    files = {MAIN: text} | {_kept_as(path): data for path, data in headers.items()}
    files |= {os.path.normpath(f"{_EMBEDDED}/{name}"): data for name, data in embedded.items()}
    used = [x for x in folders if any(path.is_relative_to(x) for path in headers)]
    kept_folders = [*[_EMBEDDED] * bool(embedded), *map(_kept_as, used)]
    for path in map(os.fsencode, headers):
        # A header that is named by its whole path must be found in the recording too.
        whole_path = re.compile(rb'(?m)^([ \t]*#.*["<])/(?=%b[">])' % re.escape(path[1:]))
        quoted = f'\\"{os.fsdecode(path)}\\"'  # as the value of a -D option
        if quoted in options or any(map(whole_path.search, files.values())):
            options = options.replace(quoted, quoted.replace("/", "", 1))
            files = {name: whole_path.sub(rb"\1", data) for name, data in files.items()}
            kept_folders.append(_FOUND)
    names = tuple(macros.names_to_ask(source))
    return Build("cl", options, files, tuple(dict.fromkeys(kept_folders)), names)


def _kept_as(path: Path) -> str:
    return _FOUND + os.path.normpath(f"/{str(path).lstrip('/')}").rstrip("/")


def linked(parts: Sequence[Build]) -> Build:
    """Returns one source that includes each part, or refuses if that could change their meaning."""
    if len(parts) == 1:
        return parts[0]
    problem = "its program was linked from parts"
    if any(part.form != "cl" for part in parts):
        raise Unrecordable(f"{problem} that are not all OpenCL C")
    if len({tuple(x for x in _options(part) if not x.startswith("-I")) for part in parts}) > 1:
        raise Unrecordable(f"{problem} with different options")
    files: dict[str, bytes] = {}
    for number, part in enumerate(parts, 1):
        own = {(f"part{number}.cl" if x == MAIN else x): text for x, text in part.files.items()}
        names = set(re.findall(rb"\w+", b"\n".join([*own.values(), os.fsencode(part.options)])))
        for name, text in files.items():
            if name not in own and (names & set(_DEFINED.findall(text)) or b"FP_CONTRACT" in text):
                raise Unrecordable(f"{problem}, and a macro or pragma of one would reach another")
            if own.get(name, text) != text or any(_is_rival(name, x, files, own) for x in own):
                raise Unrecordable(f"{problem} whose headers differ and have the same name")
        files |= own
    main = "".join(f'#include "part{i + 1}.cl"\n' for i in range(len(parts))).encode()
    folders = dict.fromkeys(folder for part in parts for folder in part.include_folders)
    names_tested = sorted({name for part in parts for name in part.tested_macros})
    return Build("cl", parts[0].options, {MAIN: main} | files, tuple(folders), tuple(names_tested))


def _options(build: Build) -> list[str]:
    return of_kinds(option_words(build.options), *OptionKind)


def _is_rival(a: str, b: str, first: Mapping[str, bytes], second: Mapping[str, bytes]) -> bool:
    """Tells whether one part's header could be found in place of another's."""
    return Path(a).name == Path(b).name and not (a in second and b in first) and a != b


class Binaries:
    """Remembers the build that each binary came from, for applications that keep binaries.

    The user's cache has them too, since a later run may start from the binary.
    """

    def __init__(self) -> None:
        self._builds: dict[Path, Build] = {}

    def note(self, binary: bytes, build: Build) -> None:
        self._builds[path := self._path(binary)] = build
        store(path, json.dumps(encoded(build)).encode())

    def build_of(self, binary: bytes) -> Build | None:
        if (path := self._path(binary)) not in self._builds and (data := stored(path)):
            with suppress(SoftfloatError):  # another version of softfloat wrote it
                self._builds[path] = decoded(Build, json.loads(data), "a build", {})
        return self._builds.get(path)

    def _path(self, binary: bytes) -> Path:
        return cache_folder() / "binaries" / digest_of(binary)
