"""Prints and parses the header, which is the line that says what a vector file holds."""

from __future__ import annotations

import re
from dataclasses import dataclass

from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import Operation

VERSIONS = (1, 2)
LATER = "later"  # for a digest that follows the cases, on a line of its own

_SWITCH = {"0": False, "1": True}


@dataclass(frozen=True)
class Header:
    """A header gives the model of a file's cases, and says which cases of a stream they are."""

    model: Model
    seed: int | None = None
    start: int = 0
    cases: int | None = None
    exhaustive: bool = False
    digest: str | None = None
    version: int = VERSIONS[-1]

    def __str__(self) -> str:
        rules = self.model.rules
        fields = {
            "format": self.version,
            "operation": self.model.operation.scalar,
            "profile": self.model.profile,
            "ftz": int(rules.ftz),
            "rounding": rules.rounding,
            "fpu": rules.fpu.name,
            "seed": self.seed,
            "exhaustive": 1 if self.exhaustive else None,
            "start": None if self.numbers is None else self.start,
            "cases": self.cases,
            "digest": self.digest,
        }
        return "softfloat " + " ".join(f"{k}={v}" for k, v in fields.items() if v is not None)

    @classmethod
    def parse(cls, line: str) -> Header | None:
        """Returns the header that a line holds, or None if it is some other line."""
        if (fields := _fields(line, "format")) is None:
            return None
        if (version := fields.get("format", "")) not in map(str, VERSIONS):
            known = " and ".join(map(str, VERSIONS))
            raise SoftfloatError(f"this softfloat reads formats {known}, not {version}")
        try:
            ftz, exhaustive = _SWITCH[fields["ftz"]], _SWITCH[fields.get("exhaustive", "0")]
            rules = fields["profile"], ftz, fields["rounding"], fields.get("fpu")
            model = Model.of(fields["operation"], *rules)
            numbers = {k: int(fields[k]) for k in ("seed", "start", "cases") if k in fields}
        except (KeyError, ValueError) as error:
            raise SoftfloatError(f"the softfloat header is damaged: {error}") from None
        seed, start, cases = numbers.get("seed"), numbers.get("start", 0), numbers.get("cases")
        if version == "1" and seed is None:
            # Format 1 gives no seed for an enumeration, nor for saved failures. Those start at 0,
            # and there may happen to be 256 of them.
            domain = 1 << model.operation.signature.input_bits
            exhaustive = start > 0 or cases == domain > 256
        return cls(model, seed, start, cases, exhaustive, fields.get("digest"), int(version))

    @property
    def numbers(self) -> range | None:
        """Returns the numbers of the cases, or None if they are not a stretch of a stream."""
        if self.cases is None or (self.seed is None and not self.exhaustive):
            return None
        return range(self.start, self.start + self.cases)

    def require_operation(self, operation: Operation) -> None:
        if self.model.operation != operation.scalar:
            raise SoftfloatError(f"the header says {self.model.operation}, not {operation}")

    def agreed_with(
        self, profile: str | None, ftz: bool | None, rounding: str | None, fpu: str | None
    ) -> Model:
        """Returns the header's model, and refuses any given option that contradicts it."""
        recorded = self.model if self.model.rules.fpu.name else self.model.with_fpu(fpu)
        asked = Model.of(recorded.operation, profile or "exact", bool(ftz), rounding, fpu)
        for option, given, wanted, found in (
            ("profile", profile, asked.profile, recorded.profile),
            ("ftz", ftz, int(asked.rules.ftz), int(recorded.rules.ftz)),
            ("rounding", rounding, asked.rules.rounding, recorded.rules.rounding),
            ("fpu", fpu, asked.rules.fpu.name, recorded.rules.fpu.name),
        ):
            if given is not None and wanted != found:
                raise SoftfloatError(
                    f"the file's header says {option}={found}, which contradicts the option given "
                    f"({wanted}). Drop the option, or delete the header to judge by other rules"
                )
        return recorded


def closing_line(digest: str) -> str:
    """Returns the line that gives a digest after the cases."""
    return f"softfloat digest={digest}"


def closing_digest(line: str) -> str | None:
    """Returns the digest that a closing line holds, or None if it is some other line."""
    return (_fields(line, "digest") or {}).get("digest")


def _fields(line: str, first: str) -> dict[str, str] | None:
    line = line.lower()
    if not re.match(rf"\W*softfloat\W+{first}=", line):
        return None
    return dict(re.findall(r"\b(\w+)=([\w.]+)", line))
