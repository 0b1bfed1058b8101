"""A bit-exact model of IEEE 754 and saturating arithmetic, and of libclc's versions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from softfloat.api.arithmetic import (
        add,
        ceil,
        clc_add_sat,
        clc_convert_sat,
        clc_fma,
        clc_fmod,
        clc_mad_sat,
        clc_remainder,
        clc_remquo,
        clc_sub_sat,
        clc_sw_fma,
        convert,
        div,
        eq,
        eq_signaling,
        fdim,
        floor,
        fma,
        fmax,
        fmin,
        fmod,
        fract,
        frexp,
        ilogb,
        ldexp,
        le,
        le_quiet,
        logb,
        lt,
        lt_quiet,
        modf,
        mul,
        nextafter,
        remainder,
        remquo,
        rint,
        round,
        spirv_fmod,
        sqrt,
        sub,
        trunc,
    )
    from softfloat.checker.checks import assert_matches, check, check_file
    from softfloat.checker.explanation import explain
    from softfloat.checker.logs.blame import explain_log
    from softfloat.checker.report import Report
    from softfloat.codegen.printers.emitter import emit
    from softfloat.codegen.rewriter import Rewriter, rewrite
    from softfloat.core import backends, get_backend, get_threads, set_backend, set_threads
    from softfloat.devices.base import Local
    from softfloat.errors import SoftfloatError
    from softfloat.jobs.compare.job import compare
    from softfloat.jobs.compare.report import Comparison
    from softfloat.jobs.run.runner import Unfinished, run
    from softfloat.jobs.survey import Survey, survey
    from softfloat.spec.profiles import Flag
    from softfloat.vectors.files.writers import write_vectors
    from softfloat.vectors.stream import generate

__version__ = "0.2.0"
__all__ = [
    "Comparison",
    "Flag",
    "Local",
    "Report",
    "Rewriter",
    "SoftfloatError",
    "Survey",
    "Unfinished",
    "add",
    "assert_matches",
    "backends",
    "ceil",
    "check",
    "check_file",
    "clc_add_sat",
    "clc_convert_sat",
    "clc_fma",
    "clc_fmod",
    "clc_mad_sat",
    "clc_remainder",
    "clc_remquo",
    "clc_sub_sat",
    "clc_sw_fma",
    "compare",
    "convert",
    "div",
    "emit",
    "eq",
    "eq_signaling",
    "explain",
    "explain_log",
    "fdim",
    "floor",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "fract",
    "frexp",
    "generate",
    "get_backend",
    "get_threads",
    "ilogb",
    "ldexp",
    "le",
    "le_quiet",
    "logb",
    "lt",
    "lt_quiet",
    "modf",
    "mul",
    "nextafter",
    "remainder",
    "remquo",
    "rewrite",
    "rint",
    "round",
    "run",
    "set_backend",
    "set_threads",
    "spirv_fmod",
    "sqrt",
    "sub",
    "survey",
    "trunc",
    "write_vectors",
]

# Everything loads on first use, so that importing is quick. The arithmetic is in `api`.
_HOMES = {
    **dict.fromkeys(
        ["backends", "get_backend", "get_threads", "set_backend", "set_threads"], "core"
    ),
    "Flag": "spec.profiles",
    "SoftfloatError": "errors",
    "Comparison": "jobs.compare.report",
    "Local": "devices.base",
    "Report": "checker.report",
    "Rewriter": "codegen.rewriter",
    "Survey": "jobs.survey",
    "Unfinished": "jobs.run.runner",
    "assert_matches": "checker.checks",
    "check": "checker.checks",
    "check_file": "checker.checks",
    "compare": "jobs.compare.job",
    "emit": "codegen.printers.emitter",
    "explain": "checker.explanation",
    "explain_log": "checker.logs.blame",
    "generate": "vectors.stream",
    "rewrite": "codegen.rewriter",
    "run": "jobs.run.runner",
    "survey": "jobs.survey",
    "write_vectors": "vectors.files.writers",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'softfloat' has no attribute {name!r}")
    globals()[name] = getattr(
        import_module(f"softfloat.{_HOMES.get(name, 'api.arithmetic')}"), name
    )
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
