"""The function `compare`, which checks the caller's options, and judges a kernel or a recording."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, overload

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import parse_device
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import buffer_files
from softfloat.jobs.compare.binding import files_in
from softfloat.jobs.compare.offline import DumpedFiles
from softfloat.jobs.compare.options import KernelInputs, Matching, RewriteRequest, Settings
from softfloat.jobs.compare.recorded.job import Selection, compare_recording
from softfloat.jobs.compare.recorded.report import RecordingComparison
from softfloat.jobs.compare.report import Comparison
from softfloat.jobs.compare.session import Session
from softfloat.jobs.trust import Trusted, trust_in
from softfloat.system.files import PathLike
from softfloat.system.signals import unwinding_first

Range = int | Sequence[int]


@overload
def compare(
    kernel: PathLike,
    arguments: Sequence[Any],
    global_size: Range,
    local_size: Range | None = None,
    **options: Any,
) -> Comparison: ...
@overload
def compare(kernel: PathLike, *, arguments: None = None, **options: Any) -> RecordingComparison: ...
def compare(  # type: ignore[misc]  # the overloads do not repeat the options
    kernel: PathLike,
    arguments: Sequence[Any] | None = None,
    global_size: Range | None = None,
    local_size: Range | None = None,
    *,
    offset: Range | None = None,
    entry: str | None = None,
    launch: int | None = None,
    options: str | Sequence[str] = (),
    device: str | None = None,
    against: str | None = None,
    accept: str = "exact",
    rewrite: bool = False,
    all_ops: bool = False,
    trust: Trusted | Iterable[Trusted] = (),
    without: str | Iterable[str] = (),
    only: str | None = None,
    fmuladd: str | None = None,
    profile: str = "exact",
    ftz: bool = False,
    ulp: float = 0,
    nan_bits: bool = False,
    blame: bool = True,
    results: buffer_files.Results | None = None,
    save: PathLike | None = None,
    seed: int = 0,
    show: int = 5,
    timeout: float = 120,
    progress: Callable[[str], object] = lambda step: None,
) -> Comparison | RecordingComparison:
    """Runs a kernel on a device, and says whether its buffers are identical, allowed or wrong.

    `arguments` are arrays, `Local` sizes and scalars, or the command's words for them. `kernel` may
    also be a folder that `record` wrote, which has its own arguments and ranges. `progress` is
    called with a description of each step that may be slow.
    """
    for name in (device, against):
        if name is not None:
            parse_device(name)
    matching = Matching(profile, ftz, nan_bits, fmuladd, ulp, accept)
    request = RewriteRequest.of(rewrite, all_ops, only, trust_in(trust), without)
    settings = Settings(matching, request, against, blame, show, timeout)
    if save is not None:
        buffer_files.require_savable(save, [kernel, *files_in(arguments, results)])

    if Path(kernel).is_dir():
        given = (global_size, local_size, offset, results)
        if arguments or options or seed or any(x is not None for x in given):
            raise SoftfloatError(
                f"{kernel} is a folder, and a recording has its own arguments, ranges, build "
                "options and results: give none of those"
            )
        with unwinding_first():
            selection = Selection(entry, launch)
            return compare_recording(kernel, selection, device, settings, save, progress)

    source = Source.read_kernel(kernel, entry, options)
    if launch is not None:
        raise SoftfloatError(f"--launch chooses from a recording, and {kernel} is a kernel")
    if global_size is None:
        raise SoftfloatError("a kernel needs its range: give --global, as in --global 4096")
    if results is not None and (device not in (None, "host") or against):
        raise SoftfloatError("the results come from a file, so no device is run: drop one of them")
    inputs = KernelInputs(
        () if arguments is None else arguments, global_size, local_size, seed, offset
    )
    origin = (device or "host") if results is None else DumpedFiles(results)
    with unwinding_first(), Session(settings, progress) as session:
        return session.compare(source, inputs, origin, save)
