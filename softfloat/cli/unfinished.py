"""Keeps `--junit`'s file from showing an earlier verdict when a command gives none."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.reports.checks import Check
from softfloat.reports.junit import junit
from softfloat.system.files import read_head, write_whole


@contextmanager
def junit_error(
    command: str, words: Sequence[str], described: Callable[[BaseException], str]
) -> Iterator[None]:
    """Records in the JUnit file that the command failed, if the block writes no verdict there.

    An earlier verdict is replaced at the start, since the command may be refused or killed.
    """

    def document(problem: str) -> bytes:
        return junit(f"softfloat.{command}", [Check(command, error=problem)], None, problem)

    path, unfinished = _named(words), document("the command did not finish")
    with suppress(SoftfloatError, OSError):  # the gate says so if it cannot be written
        if path and _is_junit(path):
            write_whole(path, unfinished)
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        with suppress(SoftfloatError, OSError):
            if path and (not path.exists() or read_head(path, len(unfinished)) == unfinished):
                write_whole(path, document(described(error)))
        raise


def _named(words: Sequence[str]) -> Path | None:
    """Returns the file that --junit names among the command's words, which are not parsed yet."""
    split = [part for w in words for part in (w.split("=", 1) if w.startswith("--") else [w])]
    names = [name for option, name in pairwise(split) if option == "--junit"]
    return Path(names[-1]) if names and not names[-1].startswith("-") else None


def _is_junit(path: Path) -> bool:
    """Tells whether the file is JUnit XML. No input is, so such a file is safe to replace."""
    return bool(re.match(rb"(<\?xml.*?>)?\s*<testsuite", read_head(path, 200)))
