"""The kernels that `run` makes, for each shape of signature and each kind of instruction."""

import numpy as np
import pytest

from softfloat.devices.base import KINDS, Unsupported, open_device
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.own_kernels import emitted_kernel, native_kernel
from softfloat.model.models import Model
from tests.support import require_device


def assert_exact(device, kernel, model):
    """On quarters, which every type holds and no device gets wrong."""
    operation, random = model.operation, np.random.default_rng(0)
    operands = []
    for fmt in operation.signature.input_formats:
        bits = (random.integers(1, 16, 300) / (4 if fmt.storage.kind == "f" else 1)).view("u8")
        operands.append(bits if fmt.name == "f64" else Model.of(f"convert.{fmt}.f64")(bits))
    results, unwritten, _ = Harness(device, kernel, operation)(*operands)
    assert not unwritten.any()
    for got, expected in zip(results, model.results(*operands), strict=True):
        assert (got == expected).all(), model


@pytest.mark.parametrize("kind", KINDS)
def test_bodies_with_two_outputs_and_types_that_opencl_lacks(kind):
    require_device(kind)
    device = open_device(kind)
    for model in map(Model.of, ("remquo.v2f32", "lt.bf16", "convert.e4m3.f32", "ldexp.v2bf16")):
        assert_exact(device, emitted_kernel(model, device.takes_ir, device.is_64_bit), model)


@pytest.mark.parametrize("kind", KINDS)
def test_native_operators_comparisons_and_casts(kind):
    require_device(kind)
    device = open_device(kind)
    builtins = "ldexp.v2f32", "modf.f32", "round.f32"
    for model in map(
        Model.of, ("sub.f32", "le.v4f32", "convert.i32.f32", "convert.f64.u8", *builtins)
    ):
        assert_exact(device, native_kernel(model, device.takes_ir, device.has_builtins), model)
    if device.takes_ir:
        floor = Model.of("rint.f32", rounding="rtn")
        assert_exact(device, native_kernel(floor, True, device.has_builtins), floor)
    with pytest.raises(Unsupported, match="no builtin or instruction"):
        native_kernel(Model.of("add.f32", rounding="rto"), device.takes_ir, device.has_builtins)
