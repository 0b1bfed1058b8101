"""Finds SPIRV-LLVM-Translator's expansion of OpFMod, also as an optimiser leaves it.

    rest = frem x, y;  signed = copysign rest, y
    result = rest != signed ? rest + y : signed

Each part can go wrong on a device, so the whole becomes one site.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from softfloat.codegen.ir import constants, syntax
from softfloat.codegen.ir.module import ParsedFunction
from softfloat.codegen.ir.statements import Statement
from softfloat.codegen.ir.types import Value
from softfloat.codegen.rewriter.policy import OP_FMOD, meaning_of
from softfloat.codegen.rewriter.scanner import Found


def joined(sites: Iterable[Found]) -> Iterator[Found]:
    """Yields the sites, with one for each whole OpFMod in the place of its parts."""
    for function, group in groupby(sites, lambda site: site.function):
        members = list(group)
        whats = {site.form.what for site in members}
        may_have = "fadd" in whats and not whats.isdisjoint(("fcmp one", "fcmp ueq"))
        yield from _Matcher(function, members).joined() if function and may_have else members


class _Matcher:
    """Follows the operands of each select in one function."""

    def __init__(self, function: ParsedFunction, sites: list[Found]) -> None:
        self._function, self._sites = function, sites
        self._site_at = {site.statement: site for site in sites if not site.form.obstacle}

    def joined(self) -> list[Found]:
        body = self._function.body
        uses = Counter(name for statement in body for name in statement.uses)
        wholes, gone = [], set[Statement]()
        for select in (statement for statement in body if statement.opcode == "select"):
            _, _, operands, tail, _ = select.parse()
            if not (parts := self._parts(*operands)):
                continue
            rest = parts[-1]
            uses.update(name for x in rest.arguments for name in syntax.names(x.name))
            uses.subtract(select.uses)
            absorbed = []
            for part in (part.statement for part in parts):  # each comes before those it uses
                if not uses[syntax.names(part.name)[0]] and part not in gone:
                    uses.subtract(part.uses)
                    absorbed.append(part)
            gone.update(absorbed)
            form = rest.form._replace(what=OP_FMOD, is_call=False, words=(*rest.form.flags,))
            wholes.append(rest._replace(form=form, statement=select, tail=tail, absorbed=absorbed))
        others = [site for site in self._sites if site.statement not in gone]
        positions = {statement: position for position, statement in enumerate(body)}
        return sorted([*wholes, *others], key=lambda site: positions.get(site.statement, -1))

    def _parts(self, condition: Value, if_true: Value, if_false: Value) -> list[Found]:
        """Returns the test, the addition, the signing and the frem, or none for another select."""
        if not (test := self._part(condition, "fcmp one") or self._part(condition, "fcmp ueq")):
            return []
        added, signed = (if_true, if_false) if test.form.what == "fcmp one" else (if_false, if_true)
        others = [x for x in test.arguments if x.name != signed.name]
        addition = self._part(added, "fadd")
        rest = self._part(others[0], "fmod") if len(others) == 1 else None
        if not addition or not rest or len(rest.arguments) != 2:
            return []
        remainder, divisor = others[0].name, rest.arguments[1]
        signing = self._signing(signed, remainder, divisor)
        if not signing or sorted(_names(addition)) != sorted([remainder, divisor.name]):
            return []
        return [test, addition, *signing, rest]

    def _signing(self, signed: Value, remainder: str, divisor: Value) -> list[Found]:
        """Returns the copysign, or the fabs and fneg that it becomes for a constant divisor."""
        if (copy := self._part(signed, "copysign")) and _names(copy) == [remainder, divisor.name]:
            return [copy]
        negation = self._part(signed, "fneg")
        magnitude = self._part(negation.arguments[0] if negation else signed, "fabs")
        if magnitude and _names(magnitude) == [remainder] and _signs(divisor) == {bool(negation)}:
            return [negation, magnitude] if negation else [magnitude]
        return []

    def _part(self, value: Value, wanted: str) -> Found | None:
        """Returns the site that makes a value, if it is of the wanted opcode or function."""
        statement = self._function.definition(value)
        part = self._site_at.get(statement) if statement else None
        if part is None or part.statement.opcode == "invoke" or part.form.decorations.rounding:
            return None
        meaning = meaning_of(part.form)
        return part if wanted in (part.form.what, meaning and meaning.function) else None


def _names(site: Found) -> list[str]:
    return [argument.name for argument in site.arguments]


def _signs(constant: Value) -> set[bool]:
    """Returns whether each lane of a constant is negative. A variable has no known signs."""
    fmt = constants.FORMATS.get(constant.type.element)
    lanes = filter(constants.is_float_constant, constants.lanes_of(constant))
    return {bool(fmt.is_negative(constants.pattern_of(x, fmt))) for x in lanes} if fmt else set()
