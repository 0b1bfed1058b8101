"""Puts a kernel together with its arguments, before anything runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.source import Source
from softfloat.codegen.rewriter import Site
from softfloat.codegen.rewriter.modes import modes_of
from softfloat.devices.base import Traits
from softfloat.devices.grid import Grid
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare.arguments import Contents, label
from softfloat.jobs.compare.binding import bind
from softfloat.jobs.compare.differences import Comparer
from softfloat.jobs.compare.modelled import FUSED, BodyOptions, ModelledKernel
from softfloat.jobs.compare.options import KernelInputs, RewriteRequest, Settings
from softfloat.jobs.compare.refusals import (
    require_no_global_variables,
    require_no_sub_groups,
    require_no_test_for_null,
)
from softfloat.jobs.compare.runner import DeviceView, StoredBuffer, StoredLaunch
from softfloat.jobs.store import Snapshot, Store
from softfloat.spec.formats import F32, I64, Array, Format
from softfloat.tolerance.grading import Tolerance
from softfloat.tolerance.sites import DeviceRules

_LARGEST_GROUP = 4096


class Workload:
    """A kernel, its arguments and its range, with the rules by which its results are compared.

    `view` is what the device makes of the kernel, and `module` is that with its sites.
    """

    def __init__(
        self,
        module: ModelledKernel,
        view: DeviceView,
        inputs: KernelInputs,
        settings: Settings,
        store: Store,
    ) -> None:
        matching, rewrite = settings.matching, settings.rewrite
        self.inputs, self.matching, self.rewrite = inputs, matching, rewrite
        self.module, self._lacking, self.advises = module, view.lacks, settings.advises
        self.source = source = replace(module.source, entry=module.entry.name)
        self.names = [label(*pair) for pair in enumerate(module.entry.parameters)]
        require_no_sub_groups(module)
        sizes = inputs.global_size, inputs.local_size
        grid = Grid.of(*sizes, module.entry.required_group, _LARGEST_GROUP, inputs.offset)
        self.launch = StoredLaunch(store, [], grid)
        if inputs.is_recorded:
            require_no_global_variables(module)
        else:
            _require_plain_range(module, grid)
        self.replaced = module.chosen(rewrite.all_ops, rewrite.only) if rewrite.is_wanted else []
        self.bind()
        if not view.sees_null:
            nulls = [name for name, x in zip(self.names, self.values, strict=True) if x is None]
            require_no_test_for_null(module, nulls)

        modes = modes_of(module.rewriter.module)
        if modes.toward_zero:
            raise SoftfloatError(f"{source.name} asks for RoundingModeRTZ, which the model lacks")
        stated = modes.must_flush | modes.may_flush | ({F32} if matching.ftz else set())
        # Of a device that is not at hand, it is only known that OpenCL lets some flush floats.
        flushes, is_embedded = view.traits or Traits(flushes=frozenset({F32}))
        options = frozenset(source.options)
        self.is_flushing_known = bool(view.traits or stated) or "-cl-denorms-are-zero" in options
        self.rules = DeviceRules(
            flushes | stated, options, is_embedded, matching.nan_bits, matching.fmuladd
        )

        # The device runs `as_run`, in which the model's bodies stand at the `replaced` sites.
        self.fmuladd = matching.fmuladd or FUSED  # what a replaced fmuladd does
        self.as_run = self.source
        if rewrite.is_wanted:
            self.as_run = module.fitted(self.replaced, self.fmuladd, rewrite.trust)

    @property
    def is_wholly_trusted(self) -> bool:
        """Tells whether every operation has a trusted rewrite, which fixes even the NaNs' bits."""
        is_whole = len(self.replaced) == len(self.module.sites) and not self.module.unmodelled
        return is_whole and self.rewrite.trust is not None

    @property
    def copied_images(self) -> dict[int, int]:
        """Maps the position of each copy of an image that was passed twice to its owner's."""
        buffers = self.comparer.buffers
        return {i: x.copy_of for i, x in buffers.items() if x.copy_of is not None}

    def bind(self, taming: int = 0) -> None:
        """Makes the arguments, with generated floats as `TAMINGS[taming]` says."""
        entry, inputs = self.module.entry, self.inputs
        store, grid = self.launch.store, self.launch.grid
        self.taming = taming
        self.values = bind(
            inputs.arguments, entry.parameters, entry.name, grid.global_size, inputs.seed, taming
        )
        buffers = {i: value for i, value in enumerate(self.values) if isinstance(value, Contents)}
        stored: list[Any] = list(self.values)
        for i, (array, _, image, _) in buffers.items():
            stored[i] = StoredBuffer(self.names[i], array.nbytes, store.put_array(array), image)
        self.launch = StoredLaunch(store, stored, grid)
        nan_bits = self.matching.nan_bits or self.is_wholly_trusted
        tolerance = Tolerance(nan_bits=nan_bits, ulps=self.matching.ulp)
        self.comparer = Comparer(store, buffers, tolerance)

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Adds the option that helps to the error of a device that lacks a type of the kernel's."""
        try:
            yield
        except SoftfloatError as error:
            needed = [x.name for x in self._lacking - self.module.lacks if self.module.uses(x)]
            if not needed:
                raise
            names = ",".join(sorted(needed))
            raise type(error)(
                f"{error}\nThis device lacks {names}: give --without {names} to do without, "
                "or --all-ops, which implies that"
            ) from None

    def fusable(self, module: ModelledKernel) -> list[Site]:
        """Returns the muladds, in a form of the kernel, that the device may fuse or not."""
        if self.matching.fmuladd:
            return []
        replaced = {site.number for site in self.replaced}
        return [site for site in module.muladds if site.number not in replaced]

    def arrays(self, snapshot: Snapshot) -> dict[int, Array]:
        """Returns the snapshot's buffers, each with the type and shape that its argument has."""
        store, buffers = self.launch.store, self.comparer.buffers
        return {i: store.array(digest, buffers[i].array) for i, digest in snapshot.items()}


def modelled_kernel(source: Source, view: DeviceView, settings: Settings) -> ModelledKernel:
    """Finds the sites of a kernel, given the view that a device has of its whole program."""
    arithmetic = BodyOptions(settings.matching.profile, settings.matching.ftz)
    kernel = replace(view.kernel, entry=source.entry)
    # Each form of the kernel costs as much as its whole program. Only a rewrite that is offered,
    # or one that names sites, needs the numbers that they have there.
    if source.form == "cl" and not (settings.advises or settings.rewrite.only):
        program = Module.parse(kernel.as_ir())
        if source.entry and source.entry in program.defined:
            kernel = kernel.with_ir(str(program.reduced_to(source.entry)))
    return ModelledKernel(kernel, arithmetic, source, _types_to_remove(view, settings.rewrite))


def _types_to_remove(view: DeviceView, rewrite: RewriteRequest) -> frozenset[Format]:
    """Returns the types that were named and, with --all-ops, all that the device lacks."""
    lacks = rewrite.lacks | (view.lacks if rewrite.all_ops else frozenset())
    return lacks | (view.lacks & {I64}) if lacks else lacks


def _require_plain_range(module: ModelledKernel, grid: Grid) -> None:
    """Refuses a range such as 8,192 that can be one number, if the kernel has one dimension."""
    first, *others = grid.sizes[0]
    is_like_one_number = others and first < 1000 and all(100 <= size < 1000 for size in others)
    if is_like_one_number and module.has_one_dimension:
        raise SoftfloatError(
            f"the range {','.join(map(str, grid.sizes[0]))} has {1 + len(others)} dimensions, and "
            f"{module.entry.name} uses only the first. For one dimension, write "
            f"{''.join(map(str, grid.sizes[0]))}"
        )
