"""Reads the stand-in's own options, from its variable and from among clspv's arguments."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.errors import SoftfloatError
from softfloat.jobs.stand_in.arguments import NATIVE, Arguments, expanded, split
from softfloat.system.clspv_options import native_names

VARIABLE = "SOFTFLOAT_CLSPV_OPTIONS"
names_line = re.compile(r"@\d").search  # in an item of --only
_SWITCHES = ("--all-ops", "--ftz", "--keep-fast")
_WITH_VALUES = ("--profile", "--fmuladd", "--only", "--without", "--trust")


class StandInSettings(NamedTuple):
    """These are the options of `softfloat rewrite` that the stand-in takes."""

    all_ops: bool = False
    ftz: bool = False
    keep_fast: bool = False
    profile: str = "exact"
    fmuladd: str | None = None
    only: str | None = None
    without: str = ""
    trust: tuple[str, ...] = ()
    use_native_builtins: str = ""  # the user's own list, which nothing overrides
    in_variable: bool = False  # whether the variable gave any of them
    in_arguments: bool = False

    @property
    def overrides_native(self) -> bool:
        """Tells whether sites are rewritten even if clspv's arguments call them native."""
        return self.all_ops or bool(self.trust) or self.only is not None

    @property
    def demands_bits(self) -> bool:
        """Tells whether a program that cannot be rewritten must fail to build."""
        return self.overrides_native or bool(self.without)

    @property
    def needs_lines(self) -> bool:
        return bool(names_line(self.only or ""))

    @property
    def native_builtins(self) -> list[str]:
        return native_names(self.use_native_builtins.split(","))

    @property
    def origin(self) -> str:
        """Returns the place that a message about a bad option should name."""
        places = [VARIABLE] * self.in_variable + ["the command line"] * self.in_arguments
        return " or ".join(places)


def separated(words: Sequence[str]) -> tuple[StandInSettings, Arguments]:
    """Returns our own settings, and the arguments for clspv. The command line has the last word."""
    own_words, words = split(os.getenv(VARIABLE, ""), VARIABLE), expanded(words)
    with_values = (*_WITH_VALUES, f"--{NATIVE}")
    settings, unknown = _read(StandInSettings(), own_words, with_values, VARIABLE)
    if unknown:
        known = ", ".join([*_SWITCHES, *with_values])
        raise SoftfloatError(f"{VARIABLE} has {unknown[0]!r}, and takes only {known}")
    settings, others = _read(settings, words, _WITH_VALUES, "the command line")
    settings = settings._replace(in_variable=bool(own_words), in_arguments=others != words)
    return settings, Arguments(others)


def _read(
    settings: StandInSettings, words: Sequence[str], with_values: Sequence[str], origin: str
) -> tuple[StandInSettings, list[str]]:
    """Returns the settings as the words change them, and the words that are not ours."""
    fields: dict[str, Any] = settings._asdict()
    others, remaining = [], iter(words)
    for word in remaining:
        option, equals, value = word.partition("=")
        field = option[2:].replace("-", "_")
        if word in _SWITCHES:
            fields[field] = True
        elif option in with_values:
            value = value if equals else next(remaining, "")
            if not (value or equals) or value.startswith("--"):
                raise SoftfloatError(f"{option} in {origin} needs a value")
            fields[field] = (*fields[field], value) if field == "trust" else value
        else:
            others.append(word)
    return StandInSettings(**fields), others
