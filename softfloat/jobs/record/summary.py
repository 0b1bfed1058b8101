"""Tells what a run of `record` stored, and what it did not."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from softfloat.jobs.record.entries import Skipped
from softfloat.reports.wording import Printed, counted, listed

_MOST_REASONS = 8


@dataclass(frozen=True, repr=False)
class Recorded(Printed):
    """The outcome of `record`."""

    folder: str
    status: int  # the command's exit status, or minus the signal that ended it
    launches: int  # those that were recorded
    kernels: int  # a kernel counts once for each way in which it was built
    stored_bytes: int
    skipped: tuple[Skipped, ...]  # one for each kernel and reason
    processes: int  # those that loaded the layer
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.launches and not self.skipped:
            return "\n".join([f"No launch was seen. {self._why_none()}", *self.notes])
        launches, kernels = counted(self.launches, "launch", "es"), counted(self.kernels, "kernel")
        size = f"{self.stored_bytes / 2**20:,.1f} MiB"
        lines = [f"Recorded {launches} of {kernels} in {self.folder} ({size})."]
        counts: Counter[str] = Counter()
        for entry in self.skipped:
            counts[entry.reason] += entry.count
        for reason, count in counts.most_common(_MOST_REASONS):
            names = listed([x.kernel for x in self.skipped if x.reason == reason], 4)
            lines.append(f"Skipped {counted(count, 'launch', 'es')} ({names}): {reason}.")
        if len(counts) > _MOST_REASONS:
            lines.append(
                f"The recording lists {counted(len(counts) - _MOST_REASONS, 'more reason')}."
            )
        return "\n".join([*lines, *self.notes])

    def _why_none(self) -> str:
        if self.processes:
            return (
                "The command used OpenCL, but ran no kernel. It may have found no device that it "
                "likes: OpenCV, for one, takes a processor only with OPENCV_OPENCL_DEVICE=:CPU:"
            )
        return (
            "The command did not use OpenCL, or found no driver, or dropped its environment, or "
            "its libOpenCL takes no layers. That of ocl-icd 2.3 does: put it in LD_PRELOAD."
        )
