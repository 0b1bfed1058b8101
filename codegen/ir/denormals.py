"""Translates LLVM 23's attribute `denormal_fpenv` into the two that earlier LLVMs have for it."""

from __future__ import annotations

import re

_MODE = r"(?:ieee|preservesign|positivezero|dynamic)"
_MODES = rf"{_MODE}(?:\s*\|\s*{_MODE})?"  # for results, and then for operands if that differs
_ATTRIBUTE = re.compile(
    rf"denormal_fpenv\s*\(\s*(?P<all>{_MODES})?[\s,]*(?:float\s*:\s*(?P<float>{_MODES}))?\s*\)"
)
_OLD_MODES = {"preservesign": "preserve-sign", "positivezero": "positive-zero"}
_OLD_NAMES = {"all": "denormal-fp-math", "float": "denormal-fp-math-f32"}


def with_old_denormal_attributes(text: str) -> str:
    """Returns attributes that mean the same. A form that LLVM 23 lacks stays as it is."""
    return _ATTRIBUTE.sub(_as_strings, text)


def _as_strings(attribute: re.Match[str]) -> str:
    strings = []
    for types, name in _OLD_NAMES.items():
        if attribute[types]:
            modes = [_OLD_MODES.get(mode, mode) for mode in re.findall(_MODE, attribute[types])]
            strings.append(f'"{name}"="{modes[0]},{modes[-1]}"')
    return " ".join(strings)
