"""Asks an OpenCL driver about the macros that a source depends on, so that clang can match them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from softfloat.codegen.ir.module import reachable
from softfloat.codegen.ir.options import OptionKind, of_kinds
from softfloat.codegen.ir.source import MAX_KERNEL, Source
from softfloat.system.files import read_whole

LANGUAGE_VERSION = "__OPENCL_C_VERSION__"
ROOM = 4096  # bytes for each macro that the driver is asked about
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*", re.ASCII)
_COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|("(?:\\.|[^"\\\n])*")')
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)(.*)", re.MULTILINE)
# OpenCL leaves the values of these to the device, and ordinary code can use them too.
_OF_THE_DEVICE = re.compile(
    r"__(OPENCL_VERSION|ENDIAN_LITTLE|IMAGE_SUPPORT|EMBEDDED_PROFILE)__|FP_(FAST_FMA\w*|ILOGB\w+)"
    r"|CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE|cl_khr_\w+|__opencl_c_\w+"
)
_OF_THE_COMPILER = re.compile(r"\b__((has_(?!include)|is_)\w+|(FILE|DATE|TIME)\w*__)")
_CALL, _PASTE = re.compile(r"\s*\w+\s*\("), "##"
_OF_THE_PREPROCESSOR = re.compile(r"defined|__(has|is)_\w+|__(LINE|FILE|COUNTER|VA_ARGS)__|_Pragma")


def names_to_ask(source: Source) -> list[str]:
    """Returns the names that a source or its includes test, and the device's macros they use."""
    set_by_user = {_NAME.findall(x[2:] + " _")[0] for x in _values(source, "-D", "-U")}
    asked = (_tested(_whole_text(source)) - set_by_user - {_PASTE}) | {LANGUAGE_VERSION}
    return sorted(name for name in asked if not _OF_THE_PREPROCESSOR.fullmatch(name))


def unanswerable(source: Source) -> str | None:
    """Returns something in a source that its device's compiler may take otherwise than clang."""
    text = _whole_text(source)
    if found := _OF_THE_COMPILER.search(text):
        return found[0]
    if any(x == "include" and _CALL.match(rest) for x, rest in _DIRECTIVE.findall(text)):
        return "a header whose name a macro computes"
    return "a pasted name in a condition" if _PASTE in _tested(text) else None


def _whole_text(source: Source) -> str:
    given = [x[2:].replace("=", " ", 1) for x in _values(source, "-D")]
    texts = map(_code, [source.data, *included_files(source).values()])
    return "\n".join([*texts, *(f"#define {definition}" for definition in given)])


def _tested(text: str) -> set[str]:
    """Returns the names on which conditions depend, with `_PASTE` if one is made by pasting."""
    uses: dict[str, list[str]] = {"": list(filter(_OF_THE_DEVICE.fullmatch, _NAME.findall(text)))}
    for directive, rest in _DIRECTIVE.findall(text):
        names = _NAME.findall(rest)
        if directive.startswith(("if", "elif")):
            uses[""] += names
        elif directive == "define" and names:
            uses.setdefault(names[0], []).extend(names[1:] + [_PASTE] * (_PASTE in rest))
    return reachable(lambda name: uses.get(name, ()), "") - {""}


def _values(source: Source, *flags: str) -> list[str]:
    return [x for x in of_kinds(source.options, OptionKind.PREPROCESSOR) if x.startswith(flags)]


def included_files(source: Source) -> dict[Path, bytes]:
    """Returns each file that a source may include, by the path on which it is found."""
    folders = [Path(source.folder), *(Path(x[2:]) for x in _values(source, "-I"))]
    pending, seen, found = [(source.data, folders[0])], set(), {}
    while pending:
        data, own_folder = pending.pop()
        # Any quoted name counts, since a macro may hold the name of an included file.
        lines = [*(rest for _, rest in _DIRECTIVE.findall(_code(data))), *_values(source, "-D")]
        for name in re.findall(r'["<]([^"<>\n\0]{1,255})[">]', "\n".join(lines)):
            for path in (folder / name for folder in (own_folder, *folders)):
                if path not in found and path.is_file():
                    found[path] = read_whole(path, MAX_KERNEL)
                    if path.resolve() not in seen:
                        seen.add(path.resolve())
                        pending.append((found[path], path.parent))
    return found


def _code(data: bytes) -> str:
    """Returns a file's text without comments and continued lines."""
    text = re.sub(r"\\\r?\n", "", data.decode("utf-8-sig", "replace"))
    return _COMMENT_OR_STRING.sub(lambda match: match[1] or " ", text)


def probe(names: Sequence[str]) -> str:
    """Returns a kernel that writes a line for each name that is a macro, with its expansion.

    Its parameters are a buffer for that text, and the buffer's size.
    """
    lines = "".join(f'#ifdef {x}\n"{x} " SOFTFLOAT_EXPANDED(({x})) "\\n"\n#endif\n' for x in names)
    return (
        "#define SOFTFLOAT_QUOTED(x) #x\n#define SOFTFLOAT_EXPANDED(x) SOFTFLOAT_QUOTED(x)\n"
        f'__constant char softfloat_text[] = ""\n{lines};\n'
        "__kernel void softfloat_macros(__global char *out, uint size) {\n"
        "  for (uint i = 0; i < size && i < sizeof(softfloat_text); i++)\n"
        "    out[i] = softfloat_text[i];\n}\n"
    )


def expansions(written: bytes) -> dict[str, str]:
    """Returns each macro's expansion, from the text that the probe kernel wrote."""
    lines = written.partition(b"\0")[0].decode(errors="replace").splitlines()
    return {name: rest[1:-1].strip() for name, _, rest in (x.partition(" ") for x in lines)}


def directives(names: Sequence[str], defined: Mapping[str, str]) -> Iterator[str]:
    """Yields the preprocessor lines that give those names the driver's definitions, or none."""
    for name in names:
        if name not in defined:
            yield f"#undef {name}"
        elif _NAME.search(defined[name]):
            # It names something of the driver's own, as when PoCL renames a builtin.
            yield f"#ifndef {name}\n#define {name} {name}\n#endif"
        else:
            yield f"#undef {name}\n#define {name} {defined[name]}"
