"""Kernels and shaders that once got a false verdict from `run`."""

import json
import os
from pathlib import Path

import pytest

from oracles.tools import require, require_tools, tool
from softfloat import SoftfloatError, check_file, run
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import KINDS, open_device
from softfloat.jobs.run.harness import Harness
from softfloat.model.operations import Operation
from softfloat.vectors.stream import Stream
from tests.support import COMMAND, DATA, require_device

FAULTS = DATA / "run"
BYTES = "kernel void k(global uchar *o, global uchar *a, global uchar *b) { int i = get_global_id(0); %s }"


def harness(kind, source, word):
    require_device(kind)
    require_tools("clang-15")
    return Harness(open_device(kind), Source("cl", source.encode(), "k.cl"), Operation.parse(word))


def shader(tmp_path, source, environment="vulkan1.2"):
    require_device("vulkan")
    require_tools("glslangValidator")
    (tmp_path / "k.comp").write_text(source)
    options = ["--target-env", environment, "-o", tmp_path / "k.spv"]
    tool("glslangValidator", *options, tmp_path / "k.comp")
    return tmp_path / "k.spv"


def test_the_poison_does_not_tell_the_answer():
    require_tools("clang-15")
    report = run("add_sat.u32", kernel=FAULTS / "flips-the-poison.cl")
    assert report.mismatches == report.cases


def test_exactly_the_unwritten_results_are_found_although_bytes_often_equal_the_poison():
    a, b = Stream(Operation.parse("add_sat.u8")).operands(range(50_000))
    launched = harness("host", BYTES % "if (a[i] & 1) o[i] = b[i];", "add_sat.u8")(a, b)
    assert (launched.unwritten == (a % 2 == 0)).all()
    assert (launched.results[0] == b)[a % 2 == 1].all()


def test_unwritten_results_fail_again_once_saved(tmp_path):
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(BYTES % "")
    report = run("add_sat.u8", 4096, kernel=tmp_path / "k.cl", save_failures=tmp_path / "saved")
    assert report.causes == {"never written": 4096}
    assert check_file("add_sat.u8", tmp_path / "saved").mismatches == 4096


@pytest.mark.parametrize("kind", KINDS)
def test_a_write_past_the_end(kind):
    operands = Stream(Operation.parse("add_sat.u32")).operands(range(4096))
    with pytest.raises(SoftfloatError, match=r"past the end of out, .* first at byte 16,384"):
        harness(kind, (FAULTS / "writes-past-the-end.cl").read_text(), "add_sat.u32")(*operands)


@pytest.mark.parametrize(
    ("statement", "message"),
    [("o[i - 1] = 0;", "before the start of out"), ("b[i + 9] = a[i + 9];", "past the end of b")],
)
def test_other_stray_writes(statement, message):
    operands = Stream(Operation.parse("add_sat.u8")).operands(range(256))
    with pytest.raises(SoftfloatError, match=message):
        harness("host", BYTES % statement, "add_sat.u8")(*operands)


@pytest.mark.parametrize("kind", KINDS)
def test_three_packed_lanes(kind):
    require_device(kind)
    require_tools("clang-15")
    assert run("mad_sat.v3u8", device=kind, kernel=FAULTS / "vload3.cl").ok


@pytest.mark.parametrize(
    ("name", "environment", "old", "new"),
    [
        ("local-size-id", "vulkan1.3", "", ""),
        ("local-size-id", "vulkan1.0", "local_size_x=64", "local_size_x_id=7"),
        ("own-constant-0", "vulkan1.2", "", ""),
        (
            "local-size-id",
            "vulkan1.2",
            "o[i]=",
            "for (uint j = i; j < o.length(); j += 64 * gl_NumWorkGroups.x) o[j]=",
        ),
    ],
)
def test_shaders_that_are_right(name, environment, old, new, tmp_path):
    path = shader(tmp_path, (FAULTS / f"{name}.comp").read_text().replace(old, new), environment)
    assert run("add_sat.u32", device="vulkan", kernel=path).ok


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("binding=3", "is a uniform buffer"),
        ("push_constant", "takes push constants"),
        ("set=1, binding=0", "binding 0 of set 1"),
    ],
)
def test_shaders_with_other_parameters_are_refused(layout, message, tmp_path):
    source = (FAULTS / "uniform-buffer.comp").read_text().replace("binding=3", layout)
    with pytest.raises(SoftfloatError, match=message):
        run("add_sat.u32", device="vulkan", kernel=shader(tmp_path, source))


def edited_shader(tmp_path, edit):
    require_tools("spirv-dis", "spirv-as")
    path = shader(tmp_path, (FAULTS / "own-constant-0.comp").read_text())
    text = edit(tool("spirv-dis", path).decode())
    tool("spirv-as", "--target-env", "vulkan1.2", "-o", path, "-", input=text.encode())
    return path


def test_an_exact_fma_instruction_needs_its_extension(tmp_path):
    capable = 'OpCapability Shader\nOpCapability !6030\nOpExtension "SPV_KHR_fma"'
    path = edited_shader(tmp_path, lambda text: text.replace("OpCapability Shader", capable))
    try:
        assert run("add_sat.u32", device="vulkan", kernel=path).ok
    except SoftfloatError as error:
        assert "does not support OpFmaKHR (VK_KHR_shader_fma)" in str(error)


def test_a_validation_error_fails_the_run(tmp_path):
    layer = Path("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json")
    require(layer.exists(), "Vulkan's validation layers")
    clock = 'OpCapability Shader\nOpCapability ShaderClockKHR\nOpExtension "SPV_KHR_shader_clock"'
    path = edited_shader(tmp_path, lambda text: text.replace("OpCapability Shader", clock))
    with pytest.raises(SoftfloatError, match="validation layer reports"):
        run("add_sat.u32", device="vulkan", kernel=path)


def test_an_invalid_shader_gets_no_verdict(tmp_path):
    path = edited_shader(tmp_path, lambda text: text.replace("OpIAdd", "OpFAdd"))
    with pytest.raises(SoftfloatError, match="invalid SPIR-V"):
        run("add_sat.u32", device="vulkan", kernel=path)


def test_a_portability_driver_is_found(tmp_path):
    require_device("vulkan")
    manifests = list(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    require(manifests, "lavapipe")
    manifest = json.loads(manifests[0].read_text()) | {"file_format_version": "1.0.1"}
    manifest["ICD"]["is_portability_driver"] = True
    (tmp_path / "icd.json").write_text(json.dumps(manifest))
    environment = os.environ | {"VK_DRIVER_FILES": str(tmp_path / "icd.json")}
    assert b" 0 mismatches" in tool(
        *COMMAND, "run", "add_sat.u32", "--device=vulkan", env=environment
    )


@pytest.mark.parametrize("option", ["--kernel", "--cases"])
def test_saved_failures_never_replace_an_input(option, tmp_path, cli):
    (path := tmp_path / "input").write_text("precious")
    status, _, errors = cli("run", "add_sat.u8", option, path, "--save-failures", path)
    assert (status, path.read_text()) == (2, "precious")
    assert "would replace the input" in errors


def test_a_failed_save_keeps_the_report(cli):
    require(Path("/dev/full").exists(), "/dev/full")
    words = [
        "run",
        "fma.f32",
        "-n4096",
        "--native",
        "--profile=libclc",
        "--save-failures=/dev/full",
    ]
    status, output, errors = cli(*words)
    assert (status, "4,096 cases" in output, "resume" in errors) == (2, True, False)
    assert "cannot write /dev/full" in errors
