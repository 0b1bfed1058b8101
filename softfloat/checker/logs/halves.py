"""Reads the failures of the OpenCL CTS's tests of vload_half and vstore_half."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from softfloat.checker.logs.failure import CUT_SHORT, Entry, Failure, builtin
from softfloat.errors import SoftfloatError
from softfloat.spec import literals

_TEST = re.compile(r"\bvstorea?_half(?:_(rt[ezpn]))?(\.\.\.| failed)")
_STORE = re.compile(r"failure at \[\d+\] with (\S+): \*(0x[0-9a-f]{4}) vs (0x[0-9a-f]{4}),")
_LOAD = re.compile(
    r"failure at (0x[0-9a-f]{4}): \S+ vs \*\S+ \((0x[0-9a-f]{8}) vs \*(0x[0-9a-f]{8})\)"
)
_NO_TEST = "No line names the test. If it has a suffix such as _rtz, give --rounding."


class HalvesReader:
    """This reader gives each failure of a store the rounding mode in the name of its test.

    The name comes before the failure, or else after it.
    """

    def __init__(self) -> None:
        self._test: re.Match[str] | None = None
        self._unnamed: list[Failure] = []

    def read(self, number: int, line: str) -> list[Entry] | None:
        if test := _TEST.search(line):
            self._test = test if test[2] == "..." else None
            if self._test or not self._unnamed:
                return None
            stores, self._unnamed = self._unnamed, []
            return [replace(store, rounding=test[1]) for store in stores]
        if load := _LOAD.search(line):
            half, got, expected = (int(word, 16) for word in load.groups())
            operation, _ = builtin("convert_float", "half")
            return [Failure(number, operation, (half,), (expected,), (got,))]
        if "failure at [" not in line:
            return None
        if not (match := _STORE.search(line)):
            raise SoftfloatError(CUT_SHORT)
        operation, _ = builtin("convert_half", "double" if "double" in line else "float")
        operand = literals.parse(operation.operand, match[1])
        store = Failure(number, operation, (operand,), (int(match[2], 16),), (int(match[3], 16),))
        if self._test:
            return [replace(store, rounding=self._test[1])]
        self._unnamed.append(store)
        return []

    def unfinished(self) -> Iterator[Entry]:
        return (replace(store, caveat=_NO_TEST) for store in self._unnamed)
