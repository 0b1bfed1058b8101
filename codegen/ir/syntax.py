"""Splits LLVM's text into statements and items. Whether the text is valid, LLVM says.

A statement is an instruction, a label, a function's header, or any other top-level entity. An item
is a word, a name, a string, a comma, or a whole bracket with the word that opens it, such as
`memory(none)`. A pointer type is one item too. Line ends mean nothing, as in LLVM.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

BINARY_OPCODES = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"}
)
CAST_OPCODES = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
)
FAST_MATH = frozenset({"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"})
TERMINATORS = frozenset(
    {"ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"}
    | {"catchswitch", "catchret", "cleanupret"}
)
# These also begin constant expressions, such as `bitcast (i32 1 to float)`.
EXPRESSION_OPCODES = frozenset(
    {*BINARY_OPCODES, *CAST_OPCODES, "fneg", "select", "getelementptr"}
    | {"extractelement", "insertelement", "shufflevector"}
)
# A statement that begins with `%name =` may have any opcode, even one that a later LLVM adds.
_OTHER_OPENINGS = (
    *("call", "tail", "musttail", "notail", "load", "store", "alloca", "fence", "cmpxchg"),
    *("atomicrmw", "phi", "freeze", "extractvalue", "insertvalue", "landingpad", "va_arg"),
    *("define", "declare", "attributes", "source_filename", "module", r"uselistorder\w*"),
    *(r"target(?=\s+\w)", r"#dbg_\w+"),
)


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words))})(?![-\\w.$])"


_GAP = r"(?:\s++|;[^\r\n]*+|/\*(?s:.*?)\*/)*+"
_STRING = r'"[^"]*+"'
_NAME = rf"(?:[-\w.$]++|{_STRING})"
_WORD = rf"[%@!$c]?{_STRING}|[%@!#^+]?[-\w.$][-\w.$+]*+|."
_SCALAR_TYPE = r"(?:i\d+|half|b?float|double|\w*fp\d+|void|ptr|label|metadata|token)\b"
_OPENING = (
    rf"[%@!$^]{_NAME}{_GAP}=|{_NAME}:|{_any_of([*TERMINATORS, *_OTHER_OPENINGS])}"
    rf"|{_any_of(EXPRESSION_OPCODES)}(?!(?:\s+(?!{_SCALAR_TYPE})[a-z]+)*\s*\()"
)
# A field such as `line: 3` is no label, and the `add` of `atomicrmw add` is no instruction.
_CONTINUATION = rf"[,(](?:\s*+\w++:)?|(?!{_OPENING})(?:{_WORD})"
_ATOMIC_OPERATION = r"(?<=atomicrmw)(?:\s+[a-z_]+\b)+"
_STATEMENT = re.compile(
    rf"({_GAP})((?:([%@!$^]{_NAME}){_GAP}={_GAP})?(?:(?:must|no)?tail\b{_GAP})?)"
    rf"({_NAME}:|{_WORD}|\Z)((?:{_ATOMIC_OPERATION})?(?:{_GAP}(?:{_CONTINUATION}))*+)",
    re.ASCII,
)
_BRACKET = rf"(?:ptr\s+addrspace\s*|(?!{_SCALAR_TYPE})[!#]?[a-zA-Z]\w*+\s*+)\(|!\{{|[(\[{{<]"
# A bracket that holds no other is one token, which saves time. So is a "key"="value" pair.
_TOKEN = re.compile(
    rf'{_GAP}((?:{_BRACKET})(?:[^][(){{}}<>";/]*+[)\]}}>])?|{_STRING}\s*=\s*{_STRING}|{_WORD})',
    re.ASCII,
)
_NAMES = re.compile(rf"([%@]{_NAME})|{_STRING}|;[^\r\n]*+|/\*(?s:.*?)\*/", re.ASCII)
_TYPE = re.compile(rf"[<{{\[%]|{_SCALAR_TYPE}|target\s*\(")

Respelling = Callable[[list[str]], Iterable[str]]


def statements(text: str) -> list[tuple[str, str, str, str, str]]:
    """Returns the parts of each statement, in the order in which `Statement` takes them."""
    return _STATEMENT.findall(text)


def spans(text: str) -> list[tuple[int, int]]:
    """Returns where each item of the text starts and ends."""
    found: list[tuple[int, int]] = []
    depth = 0
    for match in _TOKEN.finditer(text):
        token, (start, end) = match[1], match.span(1)
        if depth or (token == "*" and found):
            start = found.pop()[0]
            # A typed pointer takes in its address space, and a function's parameters.
            while not depth and found and text.startswith(("(", "addrspace"), start):
                start = found.pop()[0]
        found.append((start, end))
        if token[-1] in "([{<":
            depth += 1
        elif depth and token in ")]}>":
            depth -= 1
    return found


def items(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]


def opened(item: str) -> tuple[str, str, str]:
    """Splits an item into its first bracket's opening, what is inside, and the closing."""
    match = re.match(_BRACKET, item) if item[-1] in ")]}>" else None
    return (match[0], item[match.end() : -1], item[-1]) if match else (item, "", "")


def fields(bracket: str) -> list[list[str]]:
    """Returns the items inside a bracket, grouped by the commas between them."""
    groups: list[list[str]] = [[]]
    for item in items(opened(bracket)[1]):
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
    places, inner = spans(text), []
    for start, end in places:
        opening, inside, closing = opened(text[start:end])
        inner.append(opening + (inside and respelled(inside, rule)) + closing)
    pieces, position = [], 0
    for (start, end), item in zip(places, rule(inner), strict=True):
        pieces += [text[position:start], item] if item else []
        position = end
    return "".join([*pieces, text[position:]])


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
