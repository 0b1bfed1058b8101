"""Just enough of LLVM's text to find an instruction's parts. Whether it is valid, LLVM says."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_COMMENT = r";[^\r\n]*|/\*(?s:.*?)\*/"
_STRING = r'"[^"]*"'
_NAME = r"[-\w.$]"
_TOKEN = re.compile(
    rf"(?:\s+|{_COMMENT})*+([%@]?{_STRING}|[%@!#+]?{_NAME}(?:{_NAME}|\+)*|.|\Z)", re.ASCII
)
_NESTING = dict.fromkeys("(<[{", 1) | dict.fromkeys(")>]}", -1)
_CONSTANTS = {"undef", "poison", "zeroinitializer", "null", "true", "false", "none"}


def keywords(
    text: str, wanted: Iterable[str], symbols: str = "(?!)", start: int = 0
) -> Iterator[re.Match[str]]:
    """Where these words stand on their own: not in a string, a comment, a name or a label.

    Also finds the global names that start with a match of `symbols`.
    """
    words = "|".join(rf"{word}(?<![-\w.$%@!]{word})(?!{_NAME}|:)" for word in wanted)
    names = f'@(?:{symbols}){_NAME}*|@"(?:{symbols})[^"]*"'
    matches = re.compile(f"{_STRING}|{_COMMENT}|{names}|{words}", re.ASCII).finditer(text, start)
    return (match for match in matches if text[match.start()] not in '";/')


def local_names(text: str) -> Iterator[str]:
    """Each definition and each use."""
    pattern = f"{_STRING}|{_COMMENT}|(%{_NAME}+|%{_STRING})"
    return map(unquoted, filter(None, re.findall(pattern, text, re.ASCII)))


def numbered(text: str, sigil: str) -> dict[str, int]:
    """Where what follows `!7 =` or `#7 =` starts, by that name."""
    matches = re.finditer(rf"{_STRING}|{_COMMENT}|({sigil}\d+)\s*=", text, re.ASCII)
    return {match[1]: match.end() for match in matches if match[1]}


def unquoted(token: str) -> str:
    """The name in a token such as @f or @"a\\22b"."""
    if token[1:2] != '"':
        return token[1:]
    escaped = token[2:-1].encode(errors="surrogateescape")
    name = re.sub(
        rb"\\(\\|[0-9a-fA-F]{2})",
        lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]),
        escaped,
    )
    return name.decode(errors="replace")


class Cursor:
    """`token` is the current token, from `start`. The one before it stopped at `end`."""

    __slots__ = ("_after", "_text", "end", "start", "token")

    def __init__(self, text: str, position: int) -> None:
        self._text, self._after = text, position
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self._text, self._after)
        assert match is not None
        self.end, self.token = self._after, match[1]
        self.start, self._after = match.span(1)

    def take(self) -> str:
        """The current token or, at an opening bracket, all up to its partner, one space apart."""
        token = self.token
        self.advance()
        if token not in _NESTING:
            return token
        parts, depth = [token], _NESTING[token]
        while depth > 0 and self.token:
            parts.append(self.token)
            depth += _NESTING.get(self.token, 0)
            self.advance()
        return " ".join(parts)

    def take_while(self, words: frozenset[str]) -> list[str]:
        taken = []
        while self.token in words:
            taken.append(self.take())
        return taken

    def take_type(self) -> str:
        kind = self.take()
        while self.token in ("*", "addrspace") or (
            self.token == "(" and kind.endswith(("addrspace", "target"))
        ):
            kind += f" {self.take()}"
        return kind

    def take_value(self) -> str:
        """A name, a number, a vector, or a constant expression such as `splat (float 2.0)`.

        Of an expression it gives only the part in brackets.
        """
        if self.token[:1].isalpha() and self.token not in _CONSTANTS and "0x" not in self.token:
            while self.token not in ("(", ""):
                self.advance()
        return self.take()
