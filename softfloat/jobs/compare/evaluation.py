"""Computes what the model gives at one site, for any operands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from softfloat.codegen.builtins.table import MULADD
from softfloat.codegen.ir.builder import Builder, declared
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import INT, pointer
from softfloat.codegen.printers import wrapper
from softfloat.devices.base import MODEL
from softfloat.devices.launcher import Launcher, Memory, cached_device
from softfloat.jobs.compare.modelled import FUSED, SPLIT, ModelledKernel
from softfloat.jobs.compare.records import TracedSite, decoded, encoded, from_words, to_words
from softfloat.spec.formats import Array, Format
from softfloat.tolerance.closeness import by_lane
from softfloat.tolerance.numbers import model_of
from softfloat.tolerance.sites import Evaluate, InexactEvaluation


def evaluation(module: ModelledKernel, site: TracedSite, fmuladd: str = FUSED) -> Evaluate:
    """Returns the site's function on arrays that have a row for a case and a column for a lane."""
    if site.computation.function == MULADD and fmuladd == SPLIT:
        return partial(_unfused, site.computation.results[0], module.arithmetic.ftz)
    if model := site.computation.model:
        return lambda operands: by_lane(model.results, *operands)
    own = _with_bodies(module, site)
    exact = module.arithmetic._replace(profile="exact", ftz=False)
    if module.arithmetic == exact:
        return own
    return InexactEvaluation(own, _with_bodies(replace(module, arithmetic=exact), site))


def _with_bodies(module: ModelledKernel, site: TracedSite) -> Evaluate:
    """Returns a function that runs the site in a kernel of its own, with the module's bodies."""
    kernel = module.rewritten(_kernel(site), entry=wrapper.ENTRY)
    return partial(_by_a_kernel, site, replace(kernel, entry=None))


def _unfused(fmt: Format, ftz: bool, operands: Sequence[Array]) -> list[Array]:
    multiply, add = (model_of(f"{name}.{fmt}", ftz=ftz) for name in ("mul", "add"))
    x, y, z = operands
    return [by_lane(add, by_lane(multiply, x, y), z)]


_loaded = cache(lambda kernel: cached_device(MODEL).load(kernel))


def _by_a_kernel(site: TracedSite, kernel: Source, operands: Sequence[Array]) -> list[Array]:
    """Runs the kernel in this process, which is safe since all its code is our own."""
    records = np.zeros((len(operands[0]), site.width), np.uint32)
    if len(records):
        records[:, 1 : site.first_output] = encoded(operands)
        memory = Memory("the records", records.nbytes, [(0, records)])
        launcher = Launcher(cached_device(MODEL), _loaded(kernel), [memory])
        launcher.run((len(records),), (1,))
        records = launcher.buffers[0].read(np.uint32).reshape(records.shape)
    return decoded(records[:, site.first_output :], site.outputs)


def _kernel(site: TracedSite) -> str:
    """Returns a kernel whose work-items each fill in the outputs of one record."""
    builder, form = Builder(), site.found.form
    records = builder.parameter(pointer(1))
    row = builder.binary("mul", wrapper.global_id(builder), site.width)
    places = [
        builder.address(INT, records, builder.binary("add", row, i)) for i in range(site.width)
    ]
    words = (builder.load(INT, place) for place in places[1:])
    inputs = [from_words(builder, words, kind) for kind in site.inputs]
    if form.is_call:
        result = builder.call(declared(form.what, form.result, site.inputs), inputs)
    elif len(inputs) == 1:
        result = builder.emit(form.result, f"{form.what} {inputs[0]}")
    else:
        result = builder.binary(form.what, *inputs)
    list(map(builder.store, to_words(builder, [result]), places[site.first_output :]))
    return wrapper.spir_module(builder)
