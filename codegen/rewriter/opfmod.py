"""Finds SPIRV-LLVM-Translator's expansion of OpFMod, also as an optimiser leaves it.

    rest = frem x, y;  signed = copysign rest, y
    result = rest != signed ? rest + y : signed

Each part can go wrong on a device, so the whole becomes one site.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from softfloat.codegen.rewriter.lexer import Cursor, keywords, local_names, unquoted
from softfloat.codegen.rewriter.metadata import Metadata
from softfloat.codegen.rewriter.policy import OP_FMOD, meaning_of
from softfloat.codegen.rewriter.scanner import FAST_MATH, Form, Found

_RESULT = re.compile(r'(%[-\w.$]+|%"[^"]*")\s*=\s*(?:(?:no)?tail\s+)?$', re.ASCII)
_NUMBER = re.compile(r"(?<![\w.])(?:0x([HR]?)([0-9A-Fa-f]+)|([-+]?)\d+\.)")


class _Part(NamedTuple):
    found: Found
    start: int  # of its result's name
    token: str


def joined(text: str, metadata: Metadata, sites: Iterable[Found]) -> Iterator[Found]:
    for _, group in groupby(sites, lambda site: site.function):
        members = list(group)
        whats = {site.form.what for site in members}
        may_have = "fadd" in whats and not whats.isdisjoint(("fcmp one", "fcmp ueq"))
        yield from _Function(text, metadata, members).joined() if may_have else members


class _Function:
    def __init__(self, text: str, metadata: Metadata, sites: list[Found]) -> None:
        self._text, self._metadata, self._sites = text, metadata, sites
        self._start = sites[0].function.start
        following = next(keywords(text, ["define"], start=self._start), None)
        self._body = text[self._start : following.start() if following else None]
        self._parts = {}
        for site in sites:
            if result := _RESULT.search(text, max(site.start - 256, 0), site.start):
                self._parts[unquoted(result[1])] = _Part(site, result.start(), result[1])

    def joined(self) -> list[Found]:
        mentions = Counter(local_names(self._body))
        wholes, gone = [], set()
        for select in keywords(self._body, ["select"]):
            if not (match := self._match(self._start + select.start())):
                continue
            whole, parts = match
            mentions.update(unquoted(value) for value in whole.values if value[0] == "%")
            mentions.subtract(unquoted(part.token) for part in parts[:3])
            spans = []
            for part in parts:  # each comes before those that it uses
                if mentions[unquoted(part.token)] == 1 and part.found.start not in gone:
                    mentions.subtract(unquoted(v) for v in part.found.values if v[0] == "%")
                    gone.add(part.found.start)
                    spans.append(self._removal(part))
            wholes.append(whole._replace(parts=tuple(spans)))
        others = [site for site in self._sites if site.start not in gone]
        return sorted([*wholes, *others], key=lambda site: site.start)

    def _match(self, start: int) -> tuple[Found, list[_Part]] | None:
        cursor = Cursor(self._text, start)
        cursor.advance()
        cursor.take_while(FAST_MATH)
        values = []
        for separator in (",", ",", None):
            cursor.take_type()
            values.append(cursor.take_value())
            if separator and cursor.take() != separator:
                return None
        test = self._part(values[0], "fcmp one") or self._part(values[0], "fcmp ueq")
        if test is None:
            return None
        added, signed = values[1:] if test.found.form.what == "fcmp one" else values[:0:-1]
        others = [value for value in test.found.values if value != signed]
        addition, rest = self._part(added, "fadd"), self._part("".join(others), "fmod")
        if not addition or not rest or len(others) != 1 or len(rest.found.values) != 2:
            return None
        divisor = rest.found.values[1]
        signing = self._signing(signed, others[0], divisor)
        if not signing or sorted(addition.found.values) != sorted([others[0], divisor]):
            return None
        old = rest.found.form
        form = Form(OP_FMOD, False, old.flags, old.result, old.operands, abi=old.abi)
        whole = rest.found._replace(form=form, start=start, end=cursor.end, keyword="call")
        return whole, [test, addition, *signing, rest]

    def _signing(self, signed: str, rest: str, divisor: str) -> list[_Part]:
        """The copysign, or what it has become for a constant divisor."""
        if (copy := self._part(signed, "copysign")) and copy.found.values == (rest, divisor):
            return [copy]
        negation = self._part(signed, "fneg")
        magnitude = self._part(negation.found.values[0] if negation else signed, "fabs")
        if magnitude and magnitude.found.values == (rest,) and _signs(divisor) == {bool(negation)}:
            return [negation, magnitude] if negation else [magnitude]
        return []

    def _part(self, value: str, wanted: str) -> _Part | None:
        part = self._parts.get(unquoted(value)) if value[:1] == "%" else None
        if part is None or part.found.form.obstacle or part.found.keyword != "call":
            return None
        form, meaning = part.found.form, meaning_of(part.found.form)
        is_plain = not form.decorations.rounding
        return part if is_plain and wanted in (form.what, meaning and meaning.function) else None

    def _removal(self, part: _Part) -> tuple[int, int, str]:
        """Numbered values must stay in sequence."""
        kind = part.found.form.result
        filler = f"{part.token} = bitcast {kind} zeroinitializer to {kind}"
        end = self._metadata.instruction_end(part.found.end)
        return part.start, end, filler if part.token[1].isdigit() else ""


def _signs(constant: str) -> set[bool]:
    """For each lane, whether it is negative."""
    return {
        sign == "-" or (len(digits) == (4 if narrow else 16) and int(digits[0], 16) >= 8)
        for narrow, digits, sign in _NUMBER.findall(constant if constant[0] != "%" else "")
    }
