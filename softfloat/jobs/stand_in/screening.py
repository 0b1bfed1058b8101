"""Tells from a module's text, without the rewriter, that most programs have nothing to rewrite."""

from __future__ import annotations

import re

from softfloat.jobs.stand_in.settings import Settings

# Each spelling of each operation in BY_DEFAULT has one of these in it, and a test holds that so.
_IN_DEFAULT_NAMES = rb"(?i:fma(?!x)|fmod|rem|sat)"
# A decoration can make a plain cast saturate.
_DEFAULT_SITE = re.compile(
    rb"\ndeclare [^@]*@[^(]*%s| frem |spirv\.Decorations" % _IN_DEFAULT_NAMES
)
_FLOAT_TYPE = re.compile(rb"half|float|double|fp128|fp80")


def may_change(module: bytes, settings: Settings) -> bool:
    """Returns False only if the rewriter would leave this text of clspv's as it is, in silence."""
    with_values = settings._replace(all_ops=False, ftz=False, keep_fast=False)
    if with_values._replace(in_variable=False, in_arguments=False) != Settings():
        return True  # only the rewriter knows what those ask for, and whether they are valid
    return bool(_DEFAULT_SITE.search(module) or (settings.all_ops and _FLOAT_TYPE.search(module)))
