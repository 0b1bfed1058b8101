"""`--device vulkan` asks for the modes that clvk asks for, and takes a user's options for clspv."""

import pytest

from softfloat.codegen.ir.options import DEFAULT_MODES, for_driver
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.spirv import Opcode
from softfloat.devices import clspv
from softfloat.devices.base import open_device
from softfloat.devices.float_controls import FLOATS, FloatControls, unpreserved
from softfloat.jobs.survey import probes
from softfloat.spec.formats import F16, F32, F64
from tests.support import require_device

EVERYTHING = FloatControls(FLOATS, FLOATS, FLOATS)
ONLY_HALVES = FloatControls(preserves=frozenset({F16}))
ROUNDING_MODE_RTE = 4462
RTE = "-rounding-mode-rte=16,32,64"


@pytest.mark.parametrize(
    ("controls", "given", "added", "may_flush"),
    [
        (FloatControls(), "", "", FLOATS),
        (EVERYTHING, "", f"{RTE} -denorm-preserve=16,32,64", set()),
        (EVERYTHING, "-fp64=0", "-rounding-mode-rte=16,32 -denorm-preserve=16,32", {F64}),
        (EVERYTHING, "-cl-fast-relaxed-math", f"{RTE} -denorm-flush-to-zero=16,32,64", FLOATS),
        (EVERYTHING, "--denorm-preserve=32", RTE, {F16, F64}),
        (EVERYTHING, "-denorm-flush-to-zero=32 -rounding-mode-rte=32", "", FLOATS),
        (EVERYTHING, " ".join(DEFAULT_MODES), "", FLOATS),
        (ONLY_HALVES, "", "", FLOATS),
        (ONLY_HALVES, "-fp64=0", "-denorm-preserve=16", {F32, F64}),
    ],
)
def test_the_options_for_a_device(controls, given, added, may_flush):
    options = controls.added_to(given.split())
    assert options == (*added.split(), *given.split())
    assert unpreserved(options) == may_flush


def test_clvk_is_not_given_an_empty_list():
    assert for_driver([*DEFAULT_MODES, RTE], "clvk") == [RTE]


def test_a_clspv_is_given_only_the_modes_that_it_knows(monkeypatch):
    require_device("vulkan")
    assert clspv.has_option("rounding-mode-rte")
    monkeypatch.setattr(FloatControls, "of", lambda properties: EVERYTHING)
    is_new = clspv.has_option("denorm-preserve")
    assert open_device("vulkan").traits().flushes == (set() if is_new else FLOATS)


@pytest.mark.parametrize(("options", "widths"), [((), {16, 32, 64}), (DEFAULT_MODES, set())])
def test_the_shader_asks_to_round_to_even(options, widths):
    require_device("vulkan")
    text = b"kernel void k(global float *out, global int *a) { *out = *a; }"
    shader = open_device("vulkan")._shader(Source("cl", text, "k.cl", options=options))
    modes = shader.by_op[Opcode.EXECUTION_MODE]
    assert {mode[2] for mode in modes if mode[1] == ROUNDING_MODE_RTE} == widths


def test_a_survey_passes_its_options_to_clspv():
    require_device("vulkan")
    first = probes.plan("vulkan", ("--no-such-option",))[1][:1]
    [measurement] = probes.measure("vulkan", 4096, first)
    assert "Unknown command line argument '--no-such-option'" in measurement.check.error


@pytest.mark.parametrize("command", [["survey"], ["run", "add.f32"]])
@pytest.mark.parametrize(
    ("device", "option", "said"),
    [("vulkan", "-cl-mad-enable", "is for a kernel of your own"), ("host", "-int8", "on host")],
)
def test_options_that_our_own_kernels_cannot_take(cli, command, device, option, said):
    status, _, errors = cli(*command, "--device", device, "--options", option)
    assert (status, said in errors) == (2, True)
