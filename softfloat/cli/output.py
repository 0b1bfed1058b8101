"""Prints the commands' reports and errors."""

from __future__ import annotations

import json
import sys
from typing import Any, Protocol, TextIO

from softfloat.system.files import PathLike, is_standard_output, printable, writing

_documents: list[tuple[dict[str, Any], TextIO]] = []  # waiting for `print_json`


class Printable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def show(result: Printable, as_json: bool, *outputs: PathLike | None) -> None:
    """Prints a report, or keeps it for `print_json` if it is wanted as JSON.

    It goes to standard error if one of the command's `outputs` has taken standard output.
    """
    stream = sys.stderr if any(map(is_standard_output, outputs)) else sys.stdout
    if as_json:
        _documents.append((result.to_dict(), stream))
    else:
        with writing("-"):
            print(printable(str(result)), file=stream)


def print_json(error: str | None) -> None:
    """Prints the report that `show` kept, with the error if there was one.

    It is called when the command ends, so that an error after the report joins the same document.
    """
    document, stream = _documents.pop() if _documents else ({}, sys.stdout)
    if error is not None:
        document["error"] = error
    if document:
        print(json.dumps(document, indent=2), file=stream)
