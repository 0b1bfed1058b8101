"""Tells from a module's text, without the rewriter, that most programs have nothing to rewrite."""

from __future__ import annotations

import re

from softfloat.jobs.stand_in.settings import StandInSettings

# Each spelling of each operation in BY_DEFAULT has one of these in it, and a test holds that so.
_IN_DEFAULT_NAMES = rb"(?i:fma(?!x)|fmod|rem|sat)"
# A decoration can make a plain cast saturate.
_DEFAULT_SITE = re.compile(
    rb"\ndeclare [^@]*@[^(]*%s| frem |spirv\.Decorations" % _IN_DEFAULT_NAMES
)
_LIKELY_SITE = re.compile(rb"fma\(|_Z3fma|fmod|remainder\(|remquo|_sat")
# Only the rewriter knows what these settings ask for, and whether they are valid.
_READ_BY_REWRITER = ("profile", "fmuladd", "only", "without", "trust", "use_native_builtins")
_FLOAT_TYPE = re.compile(rb"half|float|double|fp128|fp80")


def may_change(module: bytes, settings: StandInSettings) -> bool:
    """Returns False only if the rewriter would leave this text of clspv's as it is, in silence."""
    return _needs_rewriter(module, settings, _DEFAULT_SITE)


def is_likely_to_change(sources: bytes, settings: StandInSettings) -> bool:
    """Guesses the answer of `may_change` from OpenCL C or bitcode. A wrong guess costs time."""
    return _needs_rewriter(sources, settings, _LIKELY_SITE)


def _needs_rewriter(
    data: bytes, settings: StandInSettings, default_site: re.Pattern[bytes]
) -> bool:
    if any(
        getattr(settings, name) != getattr(StandInSettings(), name) for name in _READ_BY_REWRITER
    ):
        return True
    return bool(default_site.search(data) or (settings.all_ops and _FLOAT_TYPE.search(data)))
