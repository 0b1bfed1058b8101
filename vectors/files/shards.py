"""Checks a file's cases against its headers. Each header starts a shard."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array
from softfloat.vectors.files.digest import Digest
from softfloat.vectors.files.header import LATER, Header
from softfloat.vectors.files.repeats import Repeats
from softfloat.vectors.stream import Stream, batches

_ON_PURPOSE = "(if on purpose, delete cases= from the header)"


@dataclass
class _Shard:
    header: Header
    line: int | None
    rows: int = 0
    digest: Digest = field(default_factory=Digest)
    problem: str | None = None

    @property
    def described(self) -> str:
        numbers = self.header.numbers
        cases = f"{self.header.cases:,} cases" if numbers is None else _span(numbers)
        return cases if self.line is None else f"{cases} (line {self.line})"


class Shards:
    """Counts and digests a file's rows, to check them against its headers.

    The rows may have been sorted or shuffled, even from one shard to another.
    """

    def __init__(self, operation: Operation, name: str) -> None:
        self._operation, self._name = operation, name
        self._shards: list[_Shard] = []
        self._repeats: Repeats | None = None
        self.rows = 0
        self._only_case: list[int] | None = None  # while every row has been the same

    @property
    def header(self) -> Header | None:
        """Returns the file's first header. All the others have the same model."""
        return self._shards[0].header if self._shards else None

    def begin(self, header: Header, line: int | None = None) -> None:
        header.require_operation(self._operation)
        if self.rows and not self.header:
            raise SoftfloatError("a softfloat header must come before the first case")
        if self.header and str(header.model) != str(self.header.model):
            raise SoftfloatError(f"a header for {header.model} follows one for {self.header.model}")
        if header.digest not in (None, LATER):
            _require_digest(header.digest)
        self._end_shard()
        self._shards.append(_Shard(header, line))
        if header.version == 1 and header.seed is not None and header.cases is not None:
            self._repeats = Repeats(self._operation)

    def close(self, digest: str) -> None:
        """Takes the digest that a header has left until later."""
        if self._shards and (shard := self._shards[-1]).header.digest == LATER:
            shard.header = replace(shard.header, digest=_require_digest(digest))

    def add(self, operands: Sequence[Array]) -> None:
        if not self.rows:
            self._only_case = [int(column[0]) for column in operands]
        if self._only_case and any(
            (x != y).any() for x, y in zip(operands, self._only_case, strict=True)
        ):
            self._only_case = None
        self.rows += len(operands[0])
        if not self._shards:
            return
        shard = self._shards[-1]
        shard.rows += len(operands[0])
        if self._repeats:
            self._repeats.add(operands)
        else:
            shard.digest.add(operands)

    def _end_shard(self) -> None:
        if self._repeats and (shard := self._shards[-1]).rows == shard.header.cases:
            shard.problem = self._repeats.problem()
        self._repeats = None

    def verify(self) -> list[range]:
        """Checks the counts and digests once all is read, and returns the gaps between shards."""
        self._end_shard()
        gaps = self._gaps()
        counted = [shard for shard in self._shards if shard.header.cases is not None]
        if len(counted) < len(self._shards):
            for shard in counted:
                self._verify([shard])
        else:
            self._verify(counted)
        return gaps

    @property
    def notes(self) -> list[str]:
        if self._only_case and self.rows > 1:
            return [f"All {self.rows:,} cases have the same operands"]
        headers = [shard.header for shard in self._shards if shard.header.numbers is not None]
        if all(header.digest or header.exhaustive for header in headers):
            return []
        return ["The header has no digest, so these may not be the very cases that it names"]

    def _gaps(self) -> list[range]:
        """Returns the gaps between the shards of each stream, and refuses shards that overlap."""
        streams, gaps = defaultdict(list), []
        for shard in self._shards:
            if numbers := shard.header.numbers:
                streams[shard.header.seed].append((numbers.start, numbers.stop, shard.line))
        for spans in map(sorted, streams.values()):
            starts, stops, _ = zip(*spans, strict=True)
            missing = list(filter(None, map(range, accumulate(stops, max), starts[1:])))
            for (_, stop, line), (start, next_stop, next_line) in pairwise(spans):
                if start < stop:
                    # A shard that comes twice has often taken the place of another.
                    lacks = f", and lacks {_span(missing[0])}" if missing else ""
                    raise SoftfloatError(
                        f"{self._name} has {_span(range(start, min(stop, next_stop)))} twice, "
                        f"under the headers on lines {line} and {next_line}{lacks}"
                    )
            gaps += missing
        return gaps

    def _verify(self, shards: list[_Shard]) -> None:
        rows, promised = sum(s.rows for s in shards), sum(s.header.cases or 0 for s in shards)
        if rows != promised:
            short = next(shard for shard in shards if shard.rows != shard.header.cases)
            which = f" for {short.described}" if len(self._shards) > 1 else ""
            raise SoftfloatError(
                f"{self._name} has {short.rows:,} cases{which}, but its header says "
                f"{short.header.cases:,}: it is truncated or was edited {_ON_PURPOSE}"
            )
        wanted = [self._wanted(shard) for shard in shards]
        if None not in wanted:
            total = Digest(sum(int(digest or "", 16) for digest in wanted))
            if str(total) == str(Digest(sum(shard.digest.total for shard in shards))):
                return
        for shard, digest in zip(shards, wanted, strict=True):
            if digest not in (None, str(shard.digest)):
                shard.problem = "rows are stuck, zeroed, repeated or altered"
            if shard.problem:
                raise SoftfloatError(
                    f"{self._name} does not hold its header's {shard.described}: "
                    f"{shard.problem} {_ON_PURPOSE}"
                )

    def _wanted(self, shard: _Shard) -> str | None:
        """Returns the digest that a shard should have, or None if that is not known."""
        header = shard.header
        if header.digest == LATER:
            raise SoftfloatError(
                f"{self._name} lacks the line with the digest, which ends {shard.described} "
                "(if on purpose, delete digest= from the header)"
            )
        if header.digest or not header.exhaustive:
            return header.digest
        stream, digest = Stream(self._operation.scalar, exhaustive=True), Digest()
        for batch in batches(stream.span(header.start, header.cases)):
            digest.add(stream.operands(batch))
        return str(digest)


def _require_digest(digest: str) -> str:
    if not re.fullmatch("[0-9a-f]{16}", digest):
        raise SoftfloatError(f"the softfloat header is damaged: digest={digest[:40]}")
    return digest


def _span(numbers: range) -> str:
    return f"cases {numbers.start:,} to {numbers.stop - 1:,}"
