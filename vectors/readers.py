"""Which format a file has, and its reader."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.files import PathLike, display_name, open_input
from softfloat.operations import Operation
from softfloat.vectors.binary_reader import BinaryReader
from softfloat.vectors.cases import Cases, Header, format_for
from softfloat.vectors.text_reader import TextReader

READABLE = ("hex", "testfloat", "npy", "npz", "raw")


@contextmanager
def reading(
    operation: Operation, paths: Sequence[PathLike], format: str | None = None
) -> Iterator[tuple[Header | None, Iterator[Cases]]]:
    """The header, if there is one, and at least one chunk of cases."""
    if not paths:
        raise SoftfloatError("there is no file to read")
    name, kind = display_name(paths[0]), format_for(paths[0], format, READABLE, "read")
    if format is None and len(paths) > 1 and kind == "hex":
        kind = "raw"
        if _is_text(Path(paths[0])):
            raise SoftfloatError(f"several files are raw buffers, but {name} is text: name one")
    with ExitStack() as files:
        reader: TextReader | BinaryReader
        if kind not in ("hex", "testfloat"):
            reader = BinaryReader(paths, kind, operation, files)
        elif len(paths) > 1:
            raise SoftfloatError(f"the {kind} format takes one file, not {len(paths)}")
        else:
            stream = files.enter_context(open_input(paths[0]))
            reader = TextReader(stream, name, operation, flags=kind == "testfloat")
        chunks = iter(reader)
        if (first := next(chunks, None)) is None:
            raise SoftfloatError(f"{name} has no cases")
        yield reader.header, chain([first], chunks)


def _is_text(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_input(path) as stream:
        return re.fullmatch(rb"[\t\r -~]{5,}\n[\t\r\n -~]*", stream.read(256)) is not None
