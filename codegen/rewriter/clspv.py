"""Reads clspv's arguments, and runs it on the rewritten form of each module that they name."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import product, takewhile
from pathlib import Path
from typing import Any

from softfloat.codegen.builtins.spellings import is_builtin
from softfloat.codegen.ir.llvm_tools import MAX_MODULE
from softfloat.codegen.ir.options import build_options, without_relaxations
from softfloat.codegen.rewriter import Rewriter, Rewritten
from softfloat.errors import SoftfloatError
from softfloat.model.functions import FUNCTIONS
from softfloat.model.operations import VECTOR_LANES
from softfloat.spec.formats import OPENCL_TYPES
from softfloat.system.clspv import CALLED, require_clspv
from softfloat.system.files import display_name, read_whole

_NATIVE = "use-native-builtins"
_TAKE_A_VALUE = ("o", "x", "I", "D", "samplermap", "descriptormap", _NATIVE)


def compile_rewritten(
    arguments: list[str],
    warn: Callable[[str], None],
    only: str | None,
    fmuladd: str | None,
    **options: Any,
) -> int:
    """Rewrites the inputs, runs clspv, and returns its status. `options` are the rewriter's."""

    def rewritten(data: bytes, path: str) -> Rewritten:
        rewriter = Rewriter(data, name=display_name(path), **options)
        result = rewriter.rewrite(
            None if only is None else rewriter.present(only, fmuladd), fmuladd
        )
        for site in result.unhandled:
            warn(f"{site.what} in {site.function} is not rewritten: {site.detail}")
        for warning in result.warnings:
            warn(warning)
        return result

    clspv = require_clspv("compile")
    all_ops = options["all_ops"] or options["trust"] is not None
    options["use_native_builtins"] = _take_native_builtins(arguments, all_ops)
    if _last(arguments, "x") != "ir":
        for name in filter(options.get, ("all_ops", "trust", "without")):
            warn(f"only IR (-x ir) is rewritten, so --{name.replace('_', '-')} has no effect")
        return _call(clspv, arguments)

    if options["trust"]:
        arguments = without_relaxations(arguments)
    fits = options["without"] or options["trust"]
    if fits and not any(word.lstrip("-").startswith("long-vector") for word in arguments):
        arguments.append("-long-vector")  # four doubles become eight words
    given, stdin = list(arguments), None
    inputs = [at for at in _positions(arguments, None) if Path(arguments[at]).is_file()]
    with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
        try:
            for at in inputs:
                result = rewritten(read_whole(given[at], MAX_MODULE), given[at])
                if result.totals["rewritten"] or fits:
                    arguments[at] = str(Path(folder, f"{at}-{Path(given[at]).stem}.ll"))
                    result.save(arguments[at])
            if _reads_standard_input(arguments):
                stdin = read_whole("-", MAX_MODULE)
                stdin = rewritten(stdin, "-").text.encode(errors="surrogateescape")
        except SoftfloatError:
            # A module that clspv refuses too gets its message. No other may pass unrewritten.
            trial = _with_output(given, str(Path(folder, "output")))
            if status := _call(clspv, trial, stdin):
                return status
            raise
        return _call(clspv, arguments, stdin)


def _call(clspv: Sequence[str], arguments: Sequence[str], stdin: bytes | None = None) -> int:
    environment = os.environ | {CALLED: os.pathsep.join([os.getenv(CALLED, ""), clspv[-1]])}
    done = subprocess.run([*clspv, *arguments], input=stdin, env=environment, check=False)
    return done.returncode if done.returncode >= 0 else 128 - done.returncode  # as a shell does


def expanded(words: Sequence[str]) -> list[str]:
    """Returns the words, with those of each @FILE in its place, as LLVM's tools read them."""
    whole: list[str] = []
    for word in words:
        if word[:1] == "@" and Path(word[1:]).is_file():
            text = read_whole(word[1:], MAX_MODULE).decode("utf-8-sig", "surrogateescape")
            whole += build_options(text)
        else:
            whole.append(word)
    return whole


def _positions(arguments: Sequence[str], option: str | None) -> Iterator[int]:
    """Yields the position of each value of an option or, for None, of each input file."""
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
    """Splits `-o=FILE` or `FILE` into what precedes the value, and the value."""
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
    """Returns the native builtins, and removes from the arguments those that clspv would refuse."""
    listed = takewhile(bool, _last(arguments, _NATIVE).split(","))
    names = [name.removeprefix("__clc_") for name in listed]
    own = {name for name in FUNCTIONS if all_ops and not is_builtin(name)}
    for at in list(_positions(arguments, _NATIVE)):
        option, value = _split(arguments[at])
        arguments[at] = option + ",".join(name for name in value.split(",") if name not in own)
    if any(name.startswith("convert_") for name in names):  # to clspv they are one builtin
        lanes, roundings = ("", *map(str, VECTOR_LANES)), ("", "_rte", "_rtz", "_rtp", "_rtn")
        names += map("".join, product(["convert_"], OPENCL_TYPES, lanes, ("", "_sat"), roundings))
    if {"-cl-native-math", "--cl-native-math"} & set(arguments):
        names += ["fma", "fmod"]
    return [name for name in names if name in own or is_builtin(name)]
