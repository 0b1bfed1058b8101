"""Reads what the opening lines of a CTS log say about the device's flushing and rounding."""

from __future__ import annotations

import re
from dataclasses import replace

from softfloat.checker.logs.failure import Failure

# Where a line names no type, it is about floats.
_FLUSHING = re.compile(r"testing with ftz mode on(?: for (float|half)s)?\? (yes|no)")
_SUBNORMALS = re.compile(r"subnormal values supported(?: for (float|half)s)?\? (yes|no)")
_TOWARD_ZERO = re.compile(r"(?:running in|default) rtz mode(?: for (float|half)s)?\? (yes|no)")


class DeviceModes:
    """These are the modes of the device, by OpenCL's names of the types, as last stated."""

    def __init__(self) -> None:
        self._flushes: dict[str, bool] = {}
        self._truncates: dict[str, bool] = {}

    def read(self, line: str) -> None:
        """Takes note of a lower-case line, if it states a mode."""
        for pattern, modes, answer in (
            (_SUBNORMALS, self._flushes, "no"),
            (_FLUSHING, self._flushes, "yes"),
            (_TOWARD_ZERO, self._truncates, "yes"),
        ):
            if match := pattern.search(line):
                modes[match[1] or "float"] = match[2] == answer

    def applied_to(self, failure: Failure) -> Failure:
        """Returns a failure of the CTS's with the modes that apply to its types."""
        if failure.suite != "CTS":
            return failure
        operation, rounding = failure.operation, failure.rounding
        if self._truncates.get(operation.result.opencl) and "rtz" in operation.function.roundings:
            rounding = rounding or "rtz"
        types = operation.operand, operation.result
        may_flush = any(self._flushes.get(fmt.opencl) for fmt in types)
        return replace(failure, rounding=rounding, may_flush=may_flush)
