"""Splits LLVM's text into statements and items. Whether the text is valid, LLVM says.

A statement is an instruction, a label, a function's header, or any other top-level entity. An item
is a word, a name, a string, a comma, or a whole bracket with the word that opens it, such as
`memory(none)`. A pointer type is one item too. Line ends mean nothing, as in LLVM.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, groupby

BINARY_OPCODES = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"}
)
CAST_OPCODES = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
)
FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
# These let LLVM change what floats a kernel computes.
RELAXATIONS = (
    *(*FAST_MATH, "nofpclass", '"less-precise-fpmad"', '"reciprocal-estimates"'),
    *(f'"{x}-fp-math"' for x in ("unsafe", "approx-func", "no-infs", "no-nans", "no-signed-zeros")),
    *('"denormal-fp-math"', '"denormal-fp-math-f32"', "denormal_fpenv"),
)
# LLVMs after 15 write these flags and attributes, which only permit optimisations.
HINTS = (
    *("captures", "range", "nofpclass", "memory", "initializes", "nneg", "disjoint", "samesign"),
    *("writable", "dead_on_unwind", "dead_on_return", "nocreateundeforpoison"),
    "nodivergencesource",
)
TERMINATORS = frozenset(
    {"ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"}
    | {"catchswitch", "catchret", "cleanupret"}
)
# These also begin constant expressions, such as `bitcast (i32 1 to float)`.
EXPRESSION_OPCODES = frozenset(
    {*BINARY_OPCODES, *CAST_OPCODES, "fneg", "select", "getelementptr"}
    | {"extractelement", "insertelement", "shufflevector"}
)
_OTHER_OPCODES = (
    *("call", "load", "store", "alloca", "fence", "cmpxchg", "atomicrmw", "phi", "freeze"),
    *("extractvalue", "insertvalue", "landingpad", "va_arg"),
)
OPCODES = frozenset({*EXPRESSION_OPCODES, *TERMINATORS, *_OTHER_OPCODES, "catchpad", "cleanuppad"})
# A statement that begins with `%name =` may have any opcode, even one that a later LLVM adds.
_OTHER_OPENINGS = (
    *(*_OTHER_OPCODES, "tail", "musttail", "notail"),
    *("define", "declare", "attributes", "source_filename", "module", r"uselistorder\w*"),
    *(r"target(?=\s+\w)", r"#dbg_\w+"),
)


def _any_of(words: Iterable[str]) -> str:
    """Returns a pattern for any one of the words. It is quicker for being sorted by initial."""
    groups = groupby(sorted(words), lambda word: word[0])
    choices = (f"{initial}(?:{'|'.join(word[1:] for word in group)})" for initial, group in groups)
    return rf"(?:{'|'.join(choices)})(?![-\w.$])"


# Before Python 3.11.5, a possessive repeat of a group goes on from the wrong place after a turn
# that fails. A last choice that never matches puts that right.
_NEVER = "(?!)"
_COMMENT = r";[^\r\n]*+|/\*(?s:.*?)\*/"
_GAP = rf"\s*+(?:(?:{_COMMENT})\s*+|{_NEVER})*+"
_STRING = r'"[^"]*+"'
_NAME = rf"(?:[-\w.$]++|{_STRING})"
_WORD = rf"[%@!$c]?{_STRING}|[%@!#^+]?[-\w.$][-\w.$+]*+|."
_SCALAR_TYPE = r"(?:[ib]\d+|half|b?float|double|\w*fp\d+|void|ptr|label|metadata|token)\b"

_OPENING = (
    rf"[%@!$^]{_NAME}{_GAP}=|{_NAME}:|{_any_of([*TERMINATORS, *_OTHER_OPENINGS])}"
    rf"|{_any_of(EXPRESSION_OPCODES)}(?!(?:\s+(?!{_SCALAR_TYPE})[a-z]+)*\s*\()"
)
# Most of a statement is these, which can open none. Skipping them first halves the time.
_COMMON = r"(?:float|ptr|i32|i64|addrspace|align|inbounds|double|noundef)\b|[%!]?\d++|[%@][\w.]++"
_USUAL = rf"(?:[ ,()<>*]++(?:{_COMMON})(?=[,()>]|\s++[^\s=;/])|{_NEVER})++"
# A field such as `line: 3` is no label, and the `add` of `atomicrmw add` is no instruction.
_CONTINUATION = rf"{_USUAL}|{_GAP}(?:[,(](?:\s*+\w++:)?|(?!{_OPENING})(?:{_WORD}))"
_ATOMIC_OPERATION = r"(?<=atomicrmw)(?:\s+[a-z_]+\b)+"
_STATEMENT = re.compile(
    rf"({_GAP})((?:([%@!$^]{_NAME}){_GAP}={_GAP})?(?:(?:must|no)?tail\b{_GAP})?)"
    rf"({_NAME}:|{_WORD}|\Z)((?:{_ATOMIC_OPERATION})?(?:{_CONTINUATION}|{_NEVER})*+)",
    re.ASCII,
)

_BRACKET = re.compile(
    rf"(?:ptr\s+addrspace\s*|(?=[!#\w]++\s*+\()(?!{_SCALAR_TYPE}|\d)[!#]?\w++\s*+)\(|!\{{|[(\[{{<]"
)
# A bracket that is nested at most once is one token, which saves time. So is a "key"="value" pair.
_FLAT = r'[^][(){}<>";/]*+'
_SHALLOW = rf"{_FLAT}(?:[(<]{_FLAT}[)>]{_FLAT}|{_NEVER})*+"
_NAN_WITH_PAYLOAD = r"[-+]s?nan\(\w*+\)"
_TOKEN = re.compile(
    rf"({_GAP})(,|[%@][-\w.$]++|(?:{_BRACKET.pattern})(?:{_SHALLOW}[)\]}}>])?"
    rf"|{_NAN_WITH_PAYLOAD}|{_STRING}\s*=\s*{_STRING}|{_WORD}|\Z)",
    re.ASCII,
)
_JOINING = frozenset("([{<*")  # a token that ends so is only a part of an item
_NAMES = re.compile(rf"([%@]{_NAME})|{_STRING}|{_COMMENT}", re.ASCII)
_TYPE = re.compile(rf"[<{{\[%]|{_SCALAR_TYPE}|target\s*\(")

Respelling = Callable[[list[str]], Iterable[str]]


def statements(text: str) -> list[tuple[str, str, str, str, str]]:
    """Returns the parts of each statement, in the order in which `Statement` takes them."""
    return _STATEMENT.findall(text)


def spaced_items(text: str) -> list[tuple[str, str]]:
    """Returns each item of the text, after the space and comments that precede it."""
    tokens = _TOKEN.findall(text)
    while tokens and not tokens[-1][1]:  # the end of the text
        tokens.pop()
    if _JOINING.isdisjoint([token[-1] for _, token in tokens]):
        return tokens
    found: list[tuple[str, str]] = []
    depth = start = 0
    for gap, token in tokens:
        if not depth and token != "*":
            start = len(found)
        elif not depth:  # a typed pointer takes in its address space, and a function's parameters
            while start and found[start][1].startswith(("(", "addrspace")):
                start -= 1
        found.append((gap, token))
        depth += (token[-1] in "([{<") - (depth > 0 and token in ")]}>")
        if not depth and len(found) > start + 1:
            gap, item = found[start]
            found[start:] = [(gap, item + joined(found[start + 1 :]))]
    return found


def joined(spaced: Sequence[tuple[str, str]]) -> str:
    return "".join(chain.from_iterable(spaced))


def items(text: str) -> list[str]:
    return [item for _, item in spaced_items(text)]


def opened(item: str) -> tuple[str, str, str]:
    """Splits an item into its first bracket's opening, what is inside, and the closing."""
    match = _BRACKET.match(item) if item[-1] in ")]}>" else None
    return (match[0], item[match.end() : -1], item[-1]) if match else (item, "", "")


def fields(bracket: str) -> list[list[str]]:
    """Returns the items inside a bracket, grouped by the commas between them."""
    groups: list[list[str]] = [[]]
    for _, item in spaced_items(opened(bracket)[1]):
        if item == ",":
            groups.append([])
        else:
            groups[-1].append(item)
    return groups if groups[0] else []


def is_type(item: str) -> bool:
    """Tells whether an item is a type, given that it stands where no value can."""
    return _TYPE.match(item) is not None


def names(text: str) -> list[str]:
    """Returns each local and global name in the text, with its % or @ and without quotes."""
    return [name[0] + unquoted(name) for name in _NAMES.findall(text) if name]


def unquoted(token: str) -> str:
    """Returns the name in a token such as @f, or the text in one such as !"a\\22b"."""
    if token[-1:] != '"':
        return token[1:]
    escaped = token[token.index('"') + 1 : -1].encode(errors="surrogateescape")
    name = re.sub(
        rb"\\(\\|[0-9a-fA-F]{2})",
        lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]),
        escaped,
    )
    return name.decode(errors="replace")


def renamed(text: str, new_names: dict[str, str]) -> str:
    """Returns the text with some names replaced. The keys are spelled as `names` gives them."""
    return _NAMES.sub(lambda m: new_names.get(m[0][0] + unquoted(m[1] or ""), m[0]), text)


def respelled(text: str, rule: Respelling) -> str:
    """Applies a rule to the items inside each bracket, innermost first, and then to the text's.

    The rule gives one string for each item. An empty one removes the item and the space before it.
    """
    spaced = spaced_items(text)
    parts = (opened(item) for _, item in spaced)
    inner = [start + (inside and respelled(inside, rule)) + end for start, inside, end in parts]
    kept = [(gap, item) for (gap, _), item in zip(spaced, rule(inner), strict=True) if item]
    return joined(kept) + text[len(joined(spaced)) :]


def normalised(item: str) -> str:
    """Returns a type without comments, and spaced as LLVM prints it."""
    text = " ".join(re.findall(f"{_GAP}({_WORD})", item, re.ASCII))
    return re.sub(rf"({_STRING})|(?<=[(<[]) | (?=[]()>*,])", r"\1", text)


def keyword(item: str) -> str:
    """Returns an attribute's name: `memory` of `memory(none)`, and `"key"` of `"key"="value"`."""
    return item.partition("=" if item[0] == '"' else "(")[0].rstrip()


def searcher(words: Iterable[str]) -> Callable[[str], object]:
    """Returns a quick test of whether a text has any of the words."""
    return re.compile("|".join(map(re.escape, words))).search
