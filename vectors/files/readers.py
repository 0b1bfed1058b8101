"""Opens a vector file with the reader for its format."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.system.files import PathLike, display_name, open_input, read_head
from softfloat.vectors.cases import Cases
from softfloat.vectors.files.binary_reader import BinaryReader
from softfloat.vectors.files.kinds import format_for
from softfloat.vectors.files.text_reader import TextReader

READABLE = ("hex", "testfloat", "npy", "npz", "raw")
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".log")
_TEXT = re.compile(rb"[^\0-\x08\x0e-\x1f]{64,}|[\t\r -~]{5,}\n[\t\r\n -~]*|\w+(?:[\t ,;]+\w+)+")


class OpenedCases:
    """This is an open file that is known to have at least one case.

    It has `gaps`, `notes` and `skipped_lines` once all of `cases` have been taken.
    """

    def __init__(self, reader: TextReader | BinaryReader, name: str) -> None:
        chunks = self._verified(reader)
        if (first := next(chunks, None)) is None:
            raise SoftfloatError(f"{name} has no cases")
        self.cases: Iterator[Cases] = chain([first], chunks)
        self.header = reader.shards.header

    def _verified(self, reader: TextReader | BinaryReader) -> Iterator[Cases]:
        yield from reader
        self.gaps: list[range] = reader.shards.verify()
        self.notes: list[str] = [*reader.notes, *reader.shards.notes]
        self.skipped_lines: int = reader.skipped_lines


@contextmanager
def reading(
    operation: Operation,
    paths: Sequence[PathLike],
    format: str | None = None,
    fpu: str | None = None,
) -> Iterator[OpenedCases]:
    """Opens the files that hold an operation's cases, and closes them after the block.

    `fpu` names the architecture, if the file may hold its whole registers.
    """
    if not paths:
        raise SoftfloatError("there is no file to read")
    name, kind = display_name(paths[0]), format_for(paths[0], format, READABLE, "read")
    if format is None and len(paths) > 1 and kind == "hex":
        kind = "raw"
        if text := next(filter(_is_text, map(Path, paths)), None):
            raise SoftfloatError(
                f"several files are taken for raw buffers, but {text} is text: check one at a "
                "time or join them with cat (if they are buffers, give --format raw)"
            )
    with ExitStack() as files:
        if kind not in ("hex", "testfloat"):
            yield OpenedCases(BinaryReader(paths, kind, operation, files), name)
        elif len(paths) > 1:
            raise SoftfloatError(f"the {kind} format takes one file, not {len(paths)}")
        else:
            stream = files.enter_context(open_input(paths[0]))
            reader = TextReader(stream, name, operation, flags=kind == "testfloat", fpu=fpu)
            yield OpenedCases(reader, name)


def _is_text(path: Path) -> bool:
    head = read_head(path, 256).removeprefix(codecs.BOM_UTF8)
    has_text_suffix = path.suffix.lower() in _TEXT_SUFFIXES
    return path.is_file() and (has_text_suffix or _TEXT.fullmatch(head) is not None)
