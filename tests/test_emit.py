"""Emitted bodies give the model's bits, and keep their promises after optimisation."""

import ctypes
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

from softfloat import SoftfloatError, emit, generate, run
from softfloat.codegen import llvm_tools
from softfloat.codegen.mangling import body_name, builtin_symbol
from softfloat.devices.base import open_device
from softfloat.devices.host import host_machine
from softfloat.devices.retarget import optimise
from softfloat.formats import F16, FORMATS
from softfloat.jobs.harness import Harness
from softfloat.jobs.own_kernels import emitted_kernel
from softfloat.model import Model
from softfloat.operations import FUNCTIONS, VECTOR_LANES, all_operations
from tests.oracles.libclc import Compiled
from tests.support import (
    assert_same_bits,
    models_of,
    processor_state,
    require_device,
    require_tools,
    tool,
)

EVERY = [str(operation) for operation in all_operations()]
NARROW = [str(o) for o in all_operations() if max(o.operand.bits, o.result.bits) <= 32]


def source_of(model, **options):
    rules = model.rules
    return emit(
        model.operation, profile=model.profile, ftz=rules.ftz, rounding=rules.rounding, **options
    )


def clang_ir(source, *options):
    command = ["clang-15", "-target", "spir64", "-x", "cl", "-cl-std=CL1.2", *options]
    return tool(*command, "-S", "-emit-llvm", "-", "-o", "-", input=source.encode()).decode()


def optimised(text):
    module = llvm.parse_assembly(text)
    optimise(module, host_machine(), 2)
    return str(module)


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_body_in_the_jit_on_a_flushing_processor(function, level):
    models = models_of(function)
    module = llvm.parse_assembly("")
    for model in models:
        module.link_in(llvm.parse_assembly(source_of(model)))
    compiled = Compiled(str(module), {model: body_name(model) for model in models}, level)
    for model in models:
        operands = generate(model.operation).operands
        with processor_state("rtz", ftz=True):
            got = compiled(model, *operands)
        assert_same_bits(model, operands, got, model(*operands))


@pytest.mark.parametrize("lanes", VECTOR_LANES)
def test_vector_bodies(lanes):
    for word in (
        f"fmod.v{lanes}f16",
        f"mad_sat.v{lanes}i64",
        f"convert_sat.v{lanes}u8.v{lanes}f32",
    ):
        model = Model.of(word, "libclc")
        operands = generate(word).operands
        harness = Harness(open_device("host"), emitted_kernel(model, as_ir=True), model.operation)
        assert_same_bits(model, operands, harness(*operands).results[0], model(*operands))


@pytest.mark.parametrize("profile", ["exact", "clspv"])
def test_bodies_are_integer_only_and_32_bit_even_after_optimisation(profile):
    text = emit(*NARROW, profile=profile, ftz=profile != "exact")
    for version in (text, optimised(text)):
        code = "\n".join(line for line in version.splitlines() if line.startswith("  "))
        assert not re.search(
            r"\b(fcmp|fadd|fsub|fmul|fdiv|fneg|fabs|copysign|fpclass|fpto.i|.itofp)\b", code
        )
        assert not re.search(r"(?<!, )\bi64\b", code)  # other than as a vector's index
    assert not re.search(r"\b(nsw|nuw|exact|undef|poison|i64)\b", text)
    assert set(re.findall(r'call \w+ @"([^"]+)', text)) == {"llvm.ctlz.i32"}


def test_saturating_sums_need_nothing_else_and_fold_back():
    for fmt in (f for f in FORMATS.values() if f.name[0] in "iu"):
        for function in ("add", "sub"):
            text = emit(f"{function}_sat.{fmt}")
            assert "call" not in text
            assert set(re.findall(r"\bi\d+\b", text)) <= {"i1", f"i{fmt.bits}"}
            if fmt.name[0] == "u":
                assert f"@llvm.u{function}.sat.i{fmt.bits}(" in optimised(text)


@pytest.mark.parametrize("version", [15, 19, 22])
def test_each_llvm_reads_it_and_optimises_it_to_integers(version):
    require_tools(f"opt-{version}")
    text = emit(*EVERY, "fma.v3f16", "add_sat.v16u8", target="spir64")
    assert text.count("define spir_func") == len(EVERY) + 2
    output = tool(f"opt-{version}", "-O2", "-S", input=text.encode()).decode()
    assert not re.search(r"fcmp|llvm\.(fabs|copysign|is\.fpclass)", output)


def test_spirv_of_the_saturating_sums_has_no_extended_instruction(tmp_path, cli):
    require_tools("llvm-as-15", "llvm-spirv-15", "spirv-val", "spirv-dis")
    words = [word for word in EVERY if word.startswith(("add_sat", "sub_sat"))]
    assert cli("emit", *words, "--target", "spir64", "--llvm", 15, "-o", tmp_path / "s.bc")[0] == 0
    tool("llvm-spirv-15", tmp_path / "s.bc", "-o", tmp_path / "s.spv")
    tool("spirv-val", tmp_path / "s.spv")
    assert b"OpExtInst " not in tool("spirv-dis", tmp_path / "s.spv")


def test_mangled_names_are_clangs():
    require_tools("clang-15")
    words = [
        "fmod.f16",
        "fma.v3f64",
        "add_sat.v16i8",
        "mad_sat.u64",
        "convert_sat.v4u8.v4f32",
        "convert_sat.u32.i32",
    ]
    source = emit(*words, language="opencl", mangled=True, rounding="rte")
    theirs = clang_ir(source)
    ours = llvm.parse_assembly(emit(*words, mangled=True, rounding="rte"))
    public = {f.name for f in ours.functions if f.name.startswith("_Z")}
    assert public == set(re.findall(r"define dso_local .*@(_Z\w+)", theirs))
    assert {"_Z3fmaDv3_dS_S_", "_Z22convert_uchar4_sat_rteDv4_f"} < public
    assert builtin_symbol(Model.of("fmod.v4f32")) == "_Z4fmodDv4_fS_"


@pytest.mark.parametrize(
    ("has_hardware", "expected"), [("true", 0xCC000001), ("false", 0xCC000002)]
)
def test_the_run_time_switch(has_hardware, expected):
    model = Model.of("fma.f32", "libclc")
    module = llvm.parse_assembly(source_of(model, hw_fma_switch=True))
    module.link_in(
        llvm.parse_assembly(
            f"define zeroext i1 @__clc_runtime_has_hw_fma32() {{ ret i1 {has_hardware} }}"
        )
    )
    near_tie = np.uint32([[0x3F801001], [0x3FFFE002], [0xCC000002]])
    assert Compiled(str(module), {model: body_name(model)})(model, *near_tie)[0] == expected


def c_type(fmt):
    return "uint16_t" if fmt is F16 else fmt.opencl if fmt.name[0] == "f" else f"{fmt.dtype}_t"


def test_every_body_in_portable_c_under_ubsan(tmp_path):
    require_tools("cc")
    models = [model for function in FUNCTIONS for model in models_of(function)]
    models += [Model.of("fma.v4f32", "mesa"), Model.of("convert_sat.v3i8.v3u64", "mesa")]
    parts = []
    for model in models:
        operation, name = model.operation, body_name(model)
        types = [
            f"softfloat_v{operation.lanes}{f}" if operation.lanes > 1 else c_type(f)
            for f in (operation.result, operation.operand)
        ]
        inputs = "abc"[: operation.arity]
        parts += [
            source_of(model, language="c"),
            f"void loop_{name}(int n, {types[0]} *out{''.join(f', {types[1]} *{x}' for x in inputs)}) {{",
            f"  for (int i = 0; i < n; i++) out[i] = {name}({', '.join(f'{x}[i]' for x in inputs)});\n}}",
        ]
    (tmp_path / "bodies.c").write_text("\n".join(parts))
    strict = [
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Werror",
        "-fsanitize=undefined",
        "-fsanitize-undefined-trap-on-error",
    ]
    tool("cc", "-O1", *strict, "-shared", "-fPIC", "bodies.c", "-o", "bodies.so", cwd=tmp_path)
    library = ctypes.CDLL(tmp_path / "bodies.so")
    for model in models:
        operands = generate(model.operation, 4092).operands
        got = np.empty(4092, model.operation.result.bits_dtype)
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (got, *operands))
        library[f"loop_{body_name(model)}"](4092 // model.operation.lanes, *pointers)
        assert_same_bits(model, operands, got, model(*operands))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_body_in_opencl_c(function):
    """Through clang and the JIT, since PoCL has no half."""
    require_tools("clang-15")
    models = models_of(function)
    source = "".join(source_of(model, language="opencl") for model in models)
    text = clang_ir(source, "-O1", "-Werror")
    text = re.sub(r"spir_func |^target .*|^declare .*@_Z3clz.*", "", text, flags=re.MULTILINE)
    for code, kind in ("j", "i32"), ("m", "i64"):
        text += f"define {kind} @_Z3clz{code}({kind} %x) {{\n%n = call {kind} @llvm.ctlz.{kind}({kind} %x, i1 false)\nret {kind} %n\n}}\n"
    compiled = Compiled(text, {model: body_name(model) for model in models}, 1)
    for model in models:
        operands = generate(model.operation).operands
        with processor_state(ftz=True):
            got = compiled(model, *operands)
        assert_same_bits(model, operands, got, model(*operands))


@pytest.mark.parametrize(
    "word", ["fma.v3f32", "remainder.f64", "mad_sat.v16i8", "convert_sat.u64.f32"]
)
def test_opencl_c_on_a_real_driver(word):
    require_device("opencl")
    assert run(word, device="opencl", profile="libclc19").ok


def test_bitcode_and_standard_output(cli, tmp_path):
    assert cli("emit", "fmod.f32", "-o", tmp_path / "b.bc")[0] == 0
    text, version, _ = llvm_tools.text_of((tmp_path / "b.bc").read_bytes(), "b.bc")
    assert (version, "@softfloat_fmod_f32(" in text) == (llvm_tools.VERSION, True)
    assert (
        "float4 softfloat_fmod_v4f32_clspv_ftz("
        in cli("emit", "fmod.v4f32", "--format", "cl", "--profile", "clspv", "--ftz")[1]
    )


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ([], {}, "at least one"),
        (["fmod.v5f32"], {}, "2, 3, 4, 8 or 16"),
        (["convert_sat.v2i8.f32"], {}, "same number of lanes"),
        (["fmod.f32"], {"target": 'x"\ndefine'}, "not a target triple"),
        (["fmod.f32"], {"hw_fma_switch": True}, r"is for fma\.f32"),
        (["spirv_fmod.f32"], {"mangled": True}, "no builtin"),
        (["fma.f32"], {"mangled": True, "rounding": "rtz"}, "no builtin"),
        (["fma.f16"], {"mangled": True, "language": "c"}, "cannot pass"),
    ],
)
def test_refusals(words, options, message):
    with pytest.raises(SoftfloatError, match=message):
        emit(*words, **options)
