"""Stands in for clspv: rewrites LLVM IR on its way there, and passes all else on."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from softfloat.cli import common
from softfloat.codegen import frontend
from softfloat.codegen.llvm_tools import MAX_MODULE
from softfloat.codegen.rewriter import FMULADD_CHOICES, Rewritten, builtins, rewrite
from softfloat.errors import SoftfloatError
from softfloat.files import display_name, read_whole
from softfloat.functions import FUNCTIONS
from softfloat.profiles import PROFILES

# Those already called. A script named clspv may be this command, and must not call itself.
_CALLED = "SOFTFLOAT_CLSPV_CALLED"
_NATIVE = "use-native-builtins"
_TAKE_A_VALUE = ("o", "x", "I", "D", "samplermap", "descriptormap", _NATIVE)
_OWN_OPTION = re.compile(r"--(all-ops|ftz|keep-fast)|--(profile|fmuladd)(=.*)?")


def main(argv: Sequence[str] | None = None) -> int:
    """For a caller that takes one path, with no arguments."""
    from softfloat.cli import main as softfloat

    return softfloat(["clspv", *(sys.argv[1:] if argv is None else argv)])


def stand_in(words: Sequence[str]) -> int:
    clspv = _real_clspv()
    options, arguments = _own_options(_expanded(words))
    options["use_native_builtins"] = _take_native_builtins(arguments, options["all_ops"])
    if _last(arguments, "x") != "ir":
        if options["all_ops"]:
            _warn("only IR (-x ir) is rewritten, so --all-ops has no effect")
        return _call(clspv, arguments)

    given, stdin = list(arguments), None
    inputs = [at for at in _positions(arguments, None) if Path(arguments[at]).is_file()]
    with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
        try:
            for at in inputs:
                result = _rewritten(read_whole(given[at], MAX_MODULE), given[at], options)
                if result.totals["rewritten"]:
                    arguments[at] = str(Path(folder, f"{at}-{Path(given[at]).stem}.ll"))
                    result.save(arguments[at])
            if _reads_standard_input(arguments):
                stdin = read_whole("-", MAX_MODULE)
                stdin = _rewritten(stdin, "-", options).text.encode(errors="surrogateescape")
        except SoftfloatError:
            # A module that clspv refuses too gets its message. No other may pass unrewritten.
            trial = _with_output(given, str(Path(folder, "output")))
            if status := _call(clspv, trial, stdin):
                return status
            raise
        return _call(clspv, arguments, stdin)


def _rewritten(data: bytes, path: str, options: dict[str, Any]) -> Rewritten:
    result = rewrite(data, name=display_name(path), **options)
    for site in result.unhandled:
        _warn(f"{site.what} in {site.function} is not rewritten: {site.detail}")
    return result


def _real_clspv() -> str:
    called = os.getenv(_CALLED, "").split(os.pathsep)
    named = os.getenv("SOFTFLOAT_CLSPV")
    paths = (
        [shutil.which(named)]
        if named
        else [shutil.which("clspv", path=p) for p in os.get_exec_path()]
    )
    for path in paths:
        if path and path not in called:
            return path
    raise SoftfloatError(
        f"SOFTFLOAT_CLSPV is {named}, which is not the real clspv"
        if named
        else "clspv is not on PATH: put it there, or name it in SOFTFLOAT_CLSPV"
    )


def _call(clspv: str, arguments: Sequence[str], stdin: bytes | None = None) -> int:
    environment = os.environ | {_CALLED: os.pathsep.join([os.getenv(_CALLED, ""), clspv])}
    done = subprocess.run([clspv, *arguments], input=stdin, env=environment, check=False)
    return done.returncode if done.returncode >= 0 else 128 - done.returncode  # as a shell does


def _expanded(words: Sequence[str]) -> list[str]:
    """With the words of each @FILE in its place, as LLVM's tools read them."""
    expanded: list[str] = []
    for word in words:
        if word[:1] == "@" and Path(word[1:]).is_file():
            text = read_whole(word[1:], MAX_MODULE).decode("utf-8-sig", "surrogateescape")
            expanded += frontend.build_options(text)
        else:
            expanded.append(word)
    return expanded


def _own_options(words: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """The rewriter's options, and clspv's."""
    own, others, remaining = [], [], iter(words)
    for word in remaining:
        if not (match := _OWN_OPTION.fullmatch(word)):
            others.append(word)
        else:
            own.append(f"{word}={next(remaining, '')}" if match[2] and not match[3] else word)
    parser = argparse.ArgumentParser("softfloat clspv", add_help=False)
    for switch in ("--all-ops", "--ftz", "--keep-fast"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("--profile", choices=PROFILES, default="exact")
    parser.add_argument("--fmuladd", choices=FMULADD_CHOICES)
    return vars(parser.parse_args(own)), others


def _positions(arguments: Sequence[str], option: str | None) -> Iterator[int]:
    """Of the words that end in the option's value or, for None, that are no option's."""
    pending = None
    for at, word in enumerate(arguments):
        name, equals, _ = word.lstrip("-").partition("=")
        if pending or word[:1] != "-" or word == "-":
            owner, pending = pending, None
        elif equals:
            owner = name
        else:
            pending = name if name in _TAKE_A_VALUE else None
            continue
        if owner == option:
            yield at


def _split(word: str) -> tuple[str, str]:
    """`-o=FILE` or `FILE`, as what precedes the value and the value."""
    name, equals, value = word.partition("=") if word[:1] == "-" else ("", "", word)
    return (name + equals, value) if equals else ("", word)


def _last(arguments: Sequence[str], option: str) -> str:
    values = [_split(arguments[at])[1] for at in _positions(arguments, option)]
    return values[-1] if values else ""


def _reads_standard_input(arguments: Sequence[str]) -> bool:
    asks = {word.lstrip("-") for word in arguments if word[:1] == "-"} & {"h", "help", "version"}
    words = [arguments[at] for at in _positions(arguments, None)]
    return not asks and ("-" in words or not words)


def _with_output(arguments: Sequence[str], path: str) -> list[str]:
    changed, places = list(arguments), list(_positions(arguments, "o"))
    for at in places:
        changed[at] = _split(arguments[at])[0] + path
    return changed if places else [*changed, "-o", path]


def _take_native_builtins(arguments: list[str], all_ops: bool) -> list[str]:
    """The names that the rewriter knows. Those that only it knows leave the arguments."""
    listed = takewhile(bool, _last(arguments, _NATIVE).split(","))
    names = [name.removeprefix("__clc_") for name in listed]
    own = {name for name in FUNCTIONS if all_ops and not builtins.is_builtin(name)}
    for at in list(_positions(arguments, _NATIVE)):
        option, value = _split(arguments[at])
        arguments[at] = option + ",".join(name for name in value.split(",") if name not in own)
    if any(name.startswith("convert_") for name in names):  # to clspv they are one builtin
        names += builtins.conversion_names()
    if {"-cl-native-math", "--cl-native-math"} & set(arguments):
        names += ["fma", "fmod"]
    return [name for name in names if name in own or builtins.is_builtin(name)]


def _warn(message: str) -> None:
    print(f"softfloat: warning: {common.printable(message)}", file=sys.stderr)
