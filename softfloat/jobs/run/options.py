"""Groups the options of `run`. Each group refuses the combinations that make no sense."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from softfloat.codegen.ir.options import for_own_kernels
from softfloat.devices.base import parse_device
from softfloat.devices.isolation import require_timeout
from softfloat.errors import SoftfloatError, require_choice
from softfloat.system.files import PathLike
from softfloat.vectors.stream import PLANNED, Stream

JUDGES = ("auto", "host", "device")


@dataclass(frozen=True)
class Implementation:
    """This is the code under test: a kernel, a function, the native operation or our own body."""

    device: str
    kernel: PathLike | None
    function: str | Callable[..., Any] | None
    flags: bool
    entry: str | None
    options: str | Sequence[str]
    native: bool
    rewrite: bool
    calls: bool

    def __post_init__(self) -> None:
        kind, for_kernel = parse_device(self.device)[0], (self.rewrite, self.calls, self.entry)
        if self.function is None:
            self._check_kernel(kind, needs_kernel=any(for_kernel))
        elif any((self.kernel, self.native, *for_kernel)) or kind != "host":
            raise SoftfloatError(
                "a function runs as it is on this processor, in place of any kernel"
            )

    @property
    def own_options(self) -> tuple[str, ...]:
        """Returns the options for softfloat's own kernel, if that is what runs."""
        is_own = self.kernel is None and self.function is None
        return for_own_kernels(self.options, parse_device(self.device)[0]) if is_own else ()

    def described(self, function_name: str | None) -> str:
        """Says whose code runs. Folders are left out, so that a baseline outlives a move."""
        if function_name is not None:
            return f"the function {Path(function_name).name}"
        if self.kernel is None:
            return "the device's native operation" if self.native else "softfloat's own body"
        entry = f"{self.entry} in " if self.entry else ""
        change = ", rewritten into calls" if self.calls else ", rewritten" if self.rewrite else ""
        return f"the kernel {entry}{Path(self.kernel).name}{change}"

    def _check_kernel(self, kind: str, needs_kernel: bool) -> None:
        """Refuses the options that do not fit a run of a kernel."""
        if self.kernel is not None and self.native:
            raise SoftfloatError("run either a kernel or the device's native operation, not both")
        if self.kernel is None and needs_kernel:
            raise SoftfloatError(
                "rewrite, calls and entry apply to a kernel: name one with --kernel"
            )
        if self.flags:
            raise SoftfloatError("flags are read from this processor, so they need a function")
        if kind in ("host", "cuda") and self.calls:
            raise SoftfloatError(f"{self.device} links no libclc for calls to reach: use --rewrite")


@dataclass(frozen=True)
class CaseSelection:
    """These are the cases to run: a span of the operation's stream, or those in a file."""

    count: int | None
    seed: int
    start: int
    exhaustive: bool
    file: PathLike | None

    def __post_init__(self) -> None:
        names_a_span = self.count is not None or self.exhaustive or self.start or self.seed
        if self.file is not None and names_a_span:
            raise SoftfloatError(
                "the cases come from the file, so it takes no count, seed or start"
            )

    def numbers(self, stream: Stream) -> range:
        """Returns the numbers of the cases. By default there are enough for the whole plan."""
        is_default = self.count is None and not self.exhaustive
        return stream.span(self.start, PLANNED if is_default else self.count)


@dataclass(frozen=True)
class Execution:
    """These options say where cases are run and checked, and how long a child process may take."""

    judge: str
    workers: int | None
    scheduler: str | None
    timeout: float

    def __post_init__(self) -> None:
        require_choice("judge", self.judge, JUDGES)
        if self.workers is not None and self.workers < 1:
            raise SoftfloatError("the number of workers must be positive")
        require_timeout(self.timeout)
