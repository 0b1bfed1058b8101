"""Sums up the executions of a site that reads or writes images, with a witness in their terms."""

from __future__ import annotations

import math
from collections.abc import Sequence

from softfloat.codegen.rewriter import Site
from softfloat.jobs.compare.findings import EVIDENT_CAUSES, Finding, SiteTally, Witness
from softfloat.spec.formats import Array, Float
from softfloat.spec.images import LINEAR_BIT, NO_SAMPLER, NORMALIZED_BIT, Sampler
from softfloat.tolerance.images import ImageAccess
from softfloat.tolerance.images.reads import conversion_ulps
from softfloat.tolerance.numbers import ulps
from softfloat.tolerance.sites import DeviceRules, Reason, SiteGrades

_PARTS = ("red", "green", "blue", "alpha")
_FILTERING, _ADDRESSING = "inexact filter", "inexact coordinates"
_BOUNDS = {
    _FILTERING: "blends with other weights, within the bound for a linear filter",
    _ADDRESSING: "gives another result, within the bounds for normalized coordinates",
}


class ImageTally(SiteTally):
    """A tally for an image's site. `names` are those of the kernel's parameters."""

    def __init__(
        self, site: Site, access: ImageAccess, rules: DeviceRules, names: Sequence[str]
    ) -> None:
        super().__init__(site, access, rules, access.expected)
        self._access, self._names = access, names

    def add(self, operands: Sequence[Array], got: Sequence[Array]) -> SiteGrades:
        if self._access.writes:  # a result may still be the colour that was handed on
            got = self._access.expected([*operands[:-1], got[0]])
        return super().add(operands, got)

    def finding(self) -> Finding | None:
        if not ((found := super().finding()) and (witness := self._witness)):
            return None
        position, sampler = (int(x[0, 0]) for x in witness.operands[:2])
        image = self._access.images[position]
        found.operands[0], found.operand_values[0] = self._names[position], str(image.layout)
        if not self._access.writes:
            has_sampler = sampler != NO_SAMPLER
            found.operands[1] = f"{sampler:#x}" if has_sampler else "none"
            found.operand_values[1] = (
                str(Sampler.from_bits(sampler)) if has_sampler else "no sampler"
            )
        elif image.layout.type.scale:
            channel = image.layout.channels.stored.index("rgba"[witness.lane])
            expected, got = (
                image.stored(x[0][:1])[0, channel] for x in (witness.expected, witness.got)
            )
            found.expected_value += f", stored as {expected}"
            found.got_value += f", stored as {got}"
        if witness.reason is Reason.ACCURACY and found.cause in _BOUNDS:
            found.summary = f"{self._access.function} {_BOUNDS[found.cause]}"
        elif witness.reason is Reason.ACCURACY and self._access.writes:
            found.summary = (
                f"{self._access.function} rounds the other way, which OpenCL allows here"
            )
        found.summary += f", in {_PARTS[witness.lane]}"
        return found

    @property
    def _takes_vectors(self) -> bool:
        return True

    def _badness(self, witness: Witness, result: int) -> tuple[bool, float, bool]:
        return True, 0, True  # there is one result

    def _measured(self, witness: Witness, result: int) -> tuple[float | None, float]:
        fmt, image = self._access.results[0], self._access.images[int(witness.operands[0][0, 0])]
        steps = float(ulps(fmt, *witness.pair(result))[0])
        is_measured = isinstance(fmt, Float) and math.isfinite(steps) and not self._access.writes
        is_converted = image.layout.type.scale and not self._looseness(witness)
        allowance = conversion_ulps(self.rules) if is_measured and is_converted else 0
        return int(steps) if is_measured else None, allowance

    def _cause(self, witness: Witness, found: Finding) -> str:
        if witness.reason in EVIDENT_CAUSES:
            return EVIDENT_CAUSES[witness.reason]
        if witness.reason is Reason.ACCURACY:
            return self._looseness(witness) or "inexact conversion"
        if witness.reason is Reason.FAST_MATH:
            return "fast math"
        return "wrong value stored" if self._access.writes else "wrong texel or conversion"

    def _looseness(self, witness: Witness) -> str | None:
        """Returns what has no precision in the witness's sampler, if anything."""
        sampler = 0 if self._access.writes else int(witness.operands[1][0, 0])
        return (
            _FILTERING
            if sampler & LINEAR_BIT
            else _ADDRESSING
            if sampler & NORMALIZED_BIT
            else None
        )
