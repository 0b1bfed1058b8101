"""Lists the programs that the hot core is built from."""

from __future__ import annotations

from collections.abc import Iterator

from softfloat.graph.program import Program
from softfloat.model.models import all_models
from softfloat.model.operations import all_operations
from softfloat.spec.fpus import FPUS
from softfloat.vectors import families
from softfloat.vectors.files import digest


def compiled_programs(fpus: int = 1) -> Iterator[Program]:
    """Yields every program that the hot core has a loop for, under the first `fpus` FPUs.

    FPUs differ only in their settings, so the first one brings the loops of all.
    """
    for operation in all_operations():
        if operation.function.is_of_library:  # its loops are compiled on first use
            continue
        for model in all_models(operation, [None, *list(FPUS)[:fpus]]):
            yield model.program
            if model.has_flags:
                yield model.with_flags().program
    yield from families.all_programs()
    yield from digest.programs()
