"""Brings the text of an LLVM that is newer than llvmlite's down to llvmlite's dialect.

What LLVM 23 added is translated. Of what a later LLVM adds, we learn from where llvmlite's parser
stumbles, and drop it only if it is of a kind that cannot change a result. Anything else stays, so
that llvmlite refuses the module: an unknown attribute may mean as much as `denormal_fpenv` does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.ir import constants, syntax
from softfloat.codegen.ir.denormals import with_old_denormal_attributes
from softfloat.codegen.ir.llvm_tools.toolchain import VERSION, text_version
from softfloat.codegen.ir.llvm_tools.verifying import in_own_context, made_readable, said_by
from softfloat.codegen.ir.metadata import without_debug_information
from softfloat.codegen.ir.module import Module, collector_paused
from softfloat.codegen.ir.statements import CALLS, HEADERS, Statement
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Float, Spelling

FIRST_TRANSLATED = 23
_MOST_STUMBLES = 32  # each costs one more reading of the module
_HINTS_OF_23 = ("flatten", "noipa", "nooutline")
_WITH_FLAGS_IN_23 = ("sitofp", "uitofp")
_WITH_FLAGS = syntax.EXPRESSION_OPCODES | {"phi"}
_WITH_ATTRIBUTES = (*CALLS, *HEADERS, "attributes")
_may_have_float = re.compile(r"[-+[ ]\d+\.|f0x|[-+](?:inf|[qs]?nan)|0x[0-9A-Fa-f.]+[pP]").search
_has_new_attribute = syntax.searcher(["denormal_fpenv", *_HINTS_OF_23])
_COMPLAINT = re.compile(r"error: .*\n(.*)\n( *)\^")


class _Extended(Float):
    bits = 79  # x86's long double, without the leading one that it stores


# The model has no formats this wide, but a C function's module may hold a long double.
_WIDE = {
    "fp128": Float("fp128", np.dtype("V16"), Spelling("", "fp128", "", ""), 113),
    "x86_fp80": _Extended("x86_fp80", np.dtype("V10"), Spelling("", "x86_fp80", "", ""), 64),
}
_FLOAT_TYPES = {*constants.FORMATS, *_WIDE, "ppc_fp128"}


class Stumble(NamedTuple):
    """This is the line at which llvmlite's parser stopped, split at that very place."""

    before: str
    after: str

    @classmethod
    def of(cls, complaint: str) -> Stumble | None:
        match = _COMPLAINT.search(complaint)
        return cls(match[1][: len(match[2])], match[1][len(match[2]) :]) if match else None

    @property
    def word(self) -> str:
        """Returns the keyword at which it stopped, or "" for a name, a number or a sign."""
        return match[0] if (match := re.match(r"[A-Za-z_]\w*", self.after)) else ""

    @property
    def bracket(self) -> str:
        """Returns the word that opens the bracket in or at which it stopped, or else ""."""
        match = re.search(r"\b(\w+)\([^()]*$", self.before + self.after[:1].strip(")"))
        return match[1] if match else ""


class BroughtDown(NamedTuple):
    text: str
    version: int | None  # of the LLVM that wrote the text, if that is newer than llvmlite's


@collector_paused()
def brought_down(text: str) -> BroughtDown:
    """Returns text that gives the same results, as near to llvmlite's dialect as that allows."""
    module, signed = Module.parse(text), text_version(text) or 0
    changes = {s: [new] for s in module.statements if (new := _translated(s)) is not s}
    if not changes and signed <= VERSION:
        return BroughtDown(text, None)
    module = module.replaced(changes)
    for _ in range(_MOST_STUMBLES):
        text = str(module)
        if not (stumble := _first_stumble(text)):
            break
        if str(module := _without_hint(module, stumble)) == text:
            break
    return BroughtDown(text, max(signed, FIRST_TRANSLATED))


def _translated(statement: Statement) -> Statement:
    """Returns a statement without LLVM 23's syntax. One that has none is returned itself."""
    text = old = statement.opcode + statement.rest
    if _may_have_float(text):
        text = syntax.respelled(text, _with_old_constants)
    if statement.opcode in _WITH_FLAGS_IN_23:
        text = syntax.respelled(text, partial(_without_flags, syntax.FAST_MATH))
    elif _has_new_attribute(text):
        text = syntax.respelled(text, _with_old_attributes)
    return statement if text == old else statement.with_text(text)


def _with_old_attributes(items: list[str]) -> Iterator[str]:
    for item in items:
        if item in _HINTS_OF_23:  # LLVM has no empty group, and this string means nothing to it
            yield f'"{item}"'
        else:
            yield with_old_denormal_attributes(item) if item.startswith("denormal_") else item


def _with_old_constants(items: list[str], kind: str = "") -> Iterator[str]:
    """Respells each float constant, whose type is the last one before it."""
    for item in items:
        if item in _FLOAT_TYPES:
            kind = item
        elif kind and items[0] == "phi" and item[0] == "[":  # its type is outside the bracket
            item = f"[{syntax.respelled(item[1:-1], partial(_with_old_constants, kind=kind))}]"
        elif kind and constants.is_float_constant(item):
            try:
                item = _old_constant(item, kind)
            except SoftfloatError:  # llvmlite will say where it is
                kind = ""
        yield item


def _old_constant(item: str, kind: str) -> str:
    if fmt := constants.FORMATS.get(kind):
        is_old = constants.is_read_by_every_llvm(item, fmt)
        return item if is_old else constants.spelled(constants.pattern_of(item, fmt), fmt)
    if item.startswith("f0x"):
        pattern = int(item[3:], 16)
    elif kind in _WIDE:
        pattern = constants.pattern_of(item, _WIDE[kind])
        if kind == "x86_fp80":
            top, fraction = divmod(pattern, 1 << 63)
            pattern = (top << 64) | (bool(top & 0x7FFF) << 63) | fraction
    else:
        return item
    high, low = divmod(pattern, 1 << 64)
    if kind == "x86_fp80":
        return f"0xK{pattern:020X}"
    return f"0x{'L' if kind == 'fp128' else 'M'}{low:016X}{high:016X}"


def _first_stumble(text: str) -> Stumble | None:
    try:
        in_own_context(llvm.parse_assembly, made_readable(text))
    except (RuntimeError, UnicodeDecodeError) as error:
        return Stumble.of(said_by(error))
    return None


def _without_hint(module: Module, stumble: Stumble) -> Module:
    """Drops everywhere what the parser stumbled on, if that cannot change a result."""
    line = Module.parse(stumble.before + stumble.after).statements[0]
    word, passed = stumble.word, Module.parse(stumble.before).statements[0]
    if "!DI" in line.opcode + line.rest or line.opcode.startswith("#dbg_"):
        return without_debug_information(module)
    if _is_flag(passed, stumble, module):
        # LLVM's own passes drop such flags at will: each is only a promise or a permission.
        rule = partial(_without_flags, {word})
        users = (s for s in module.statements if s.opcode == line.opcode and word in s.rest)
        return module.replaced(
            {s: [s.with_text(syntax.respelled(s.opcode + s.rest, rule))] for s in users}
        )
    if passed.opcode in _WITH_ATTRIBUTES:
        if stumble.bracket in syntax.HINTS:
            return module.without([stumble.bracket])
        if word.startswith("no"):  # it promises that code does not do something, or forbids a pass
            return module.without([word])
    return module


def _is_flag(passed: Statement, stumble: Stumble, module: Module) -> bool:
    """Tells a flag from a predicate or a type, which may also be the first word after an opcode."""
    if passed.opcode not in _WITH_FLAGS or any(map(syntax.is_type, syntax.items(passed.rest))):
        return False
    word, following, *_ = [*syntax.items(stumble.after), "", ""]
    if not re.fullmatch("[a-z_]+", word) or syntax.is_type(word):
        return False
    if passed.opcode.endswith("cmp"):
        return not syntax.is_type(following)
    return following in module.named or bool(re.match(r"[a-z]|[<[]\d+ x ", following))


def _without_flags(flags: frozenset[str] | set[str], items: list[str]) -> list[str]:
    return ["" if item in flags else item for item in items]
