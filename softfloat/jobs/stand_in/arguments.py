"""Reads and edits clspv's arguments."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.system.clspv_options import native_names, parsed
from softfloat.system.files import read_whole

INPUT, NATIVE = "", "use-native-builtins"
MAX_INPUT = 1 << 30
_ONLY_PRINT = ("h", "help", "help-hidden", "help-list", "help-list-hidden", "version", "verify")


class Arguments:
    """These are the words of one call of clspv. An edit gives new arguments."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._parsed = parsed(self.words)

    def values(self, option: str) -> list[str]:
        return [value for name, value, _ in self._parsed if name == option]

    def last(self, option: str, default: str = "") -> str:
        """Returns the value of an option that clspv uses, which is the last one."""
        return [default, *self.values(option)][-1]

    def has(self, *options: str) -> bool:
        return any(map(self.values, options))

    def without(self, *options: str) -> Arguments:
        kept = (words for name, _, words in self._parsed if name not in options)
        return Arguments(word for words in kept for word in words)

    def plus(self, *words: str) -> Arguments:
        return Arguments([*self.words, *words])

    def with_inputs(self, paths: Iterable[str]) -> Arguments:
        return Arguments([*paths, *self.without(INPUT).words])

    def with_native(self, names: Sequence[str]) -> Arguments:
        """Returns arguments that also leave those builtins to the device."""
        listed = ",".join([*self.native_builtins, *names])
        return self.without(NATIVE).plus(f"--{NATIVE}={listed}") if names else self

    @property
    def makes_shader(self) -> bool:
        """Tells whether clspv would write SPIR-V, and not LLVM IR or only a message."""
        return self.last("output-format") not in ("ll", "bc") and not self.has(*_ONLY_PRINT)

    @property
    def output(self) -> str:
        return self.last("o", "a.spvinc" if self.last("output-format") == "c" else "a.spv")

    @property
    def native_builtins(self) -> list[str]:
        return native_names(self.last(NATIVE).split(","))


def expanded(words: Sequence[str]) -> list[str]:
    """Returns the words, with those of each @FILE in its place, as LLVM's tools read them."""
    whole: list[str] = []
    for word in words:
        if word[:1] == "@" and Path(word[1:]).is_file():
            text = read_whole(word[1:], MAX_INPUT).decode("utf-8-sig", "surrogateescape")
            whole += split(text, word[1:])
        else:
            whole.append(word)
    return whole


def split(text: str, origin: str) -> list[str]:
    """Splits text into words as a shell would. A message calls the text `origin`."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise SoftfloatError(f"cannot read the options in {origin}: {error}") from None
