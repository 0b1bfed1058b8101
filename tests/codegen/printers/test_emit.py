"""Emitted bodies give the model's bits, and keep their promises after optimisation."""

import ctypes
import re

import llvmlite.binding as llvm
import numpy as np
import pytest

from oracles.libclc import Compiled
from oracles.processor import processor_state
from oracles.tools import require, require_tools, tool
from softfloat import SoftfloatError, emit, generate, run
from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.builder import definitions_of
from softfloat.codegen.ir.mangling import body_name, builtin_symbol
from softfloat.codegen.printers.c_bodies import PortableC
from softfloat.codegen.printers.emitter import llvm_functions
from softfloat.codegen.printers.llvm_bodies import BodyPrinter
from softfloat.devices.base import open_device
from softfloat.devices.jit import host_machine
from softfloat.devices.retarget import optimise
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.own_kernels import emitted_kernel
from softfloat.model.models import Model, all_models
from softfloat.model.operations import VECTOR_LANES, all_operations
from softfloat.spec.formats import BF16, INTEGERS
from softfloat.spec.fpus import FPUS
from tests.support import (
    IS_THOROUGH,
    assert_same_bits,
    operations_of,
    require_device,
    require_modules,
    sampled,
    sampled_functions,
    thinned,
)

FUNCTIONS = sampled_functions()
EVERY = [str(operation) for operation in sampled(all_operations())]
NARROW = [o for o in sampled(all_operations()) if max(fmt.bits for fmt in o.types) <= 32]


def source_of(model, **options):
    rules = model.rules
    settings = {
        "ftz": rules.ftz,
        "rounding": rules.rounding,
        "fpu": rules.fpu.name,
        "flags": rules.flags,
    }
    return emit(model.operation, profile=model.profile, **settings, **options)


def sample(function):
    """Each type's first model and every one with faults, and the other modes and FPUs in turn.

    Conversions have too many types for that, and the library's bodies are long, so they take turns.
    """
    chosen = []
    for number, operation in enumerate(operations_of(function)):
        models = all_models(operation, [None, *FPUS])
        in_turn = models[7 * (number + 1) % len(models)]
        faulty = [model for model in models if model.rules.faults]
        takes_turns = len(operation.types) > 1 or operation.function.is_of_library
        chosen += [in_turn] if takes_turns else [models[0], in_turn, *faulty]
    return list(dict.fromkeys(chosen))


def of_each_function(turn, library):
    """Returns a model or a few of each function. Of the library's, which are long, only one."""
    chosen = []
    for number, function in enumerate(FUNCTIONS):
        models = sample(function)
        if IS_THOROUGH or function == library or not models[0].operation.function.is_of_library:
            chosen += thinned(models, 12, number + turn)
    return chosen


def assert_gives_the_models_bits(model, compute, count=4096):
    operands = generate(model.operation, count).operands
    with processor_state("rtz", ftz=True):
        got = compute(model, *operands)
    for found, expected in zip(got, model.results(*operands), strict=True):
        assert_same_bits(model, operands, found, expected)


def assert_ir_gives_the_models_bits(text, models, level):
    """With optsize, LLVM makes one vector loop of each body, and no other copy that never runs."""
    text = re.sub(r"^define (dso_local )?", "define internal ", text, flags=re.MULTILINE)
    compiled = Compiled(text, {model: body_name(model) for model in models}, level, "optsize")
    for model in models:
        assert_gives_the_models_bits(model, compiled.results)


def clang_ir(source, *options):
    command = ["clang-15", "-target", "spir64", "-x", "cl", "-cl-std=CL1.2", *options]
    return tool(*command, "-S", "-emit-llvm", "-", "-o", "-", input=source.encode()).decode()


def optimised(text):
    module = llvm.parse_assembly(text)
    optimise(module, host_machine(), 2)
    return str(module)


def assert_bodies_give_the_models_bits(models, level, int64):
    text = definitions_of(llvm_functions(models, BodyPrinter(int64=int64, pointers=True)))
    assert_ir_gives_the_models_bits(text, models, level)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_bodies_in_the_jit_on_a_flushing_processor(function):
    # Unless it is inlined, a bfloat argument needs a newer libgcc than some systems have.
    models = [model for model in sample(function) if BF16 not in model.signature.formats]
    if models:
        assert_bodies_give_the_models_bits(models, 0, int64=False)
    else:
        assert_bodies_give_the_models_bits(sample(function), 1, int64=False)


@pytest.mark.parametrize(("int64", "library"), [(False, "exp"), (True, "log")])
def test_optimised_bodies_in_the_jit(int64, library):
    assert_bodies_give_the_models_bits(of_each_function(int64, library), 2, int64)


def test_a_target_with_64_bit_integers_uses_them():
    assert "i64" in emit("fma.f32", target="nvptx64-nvidia-cuda")
    assert "i64" not in emit("fma.f32", target="spir64")
    assert "(uint64_t)" in emit("fma.f32", language="c", target="nvptx64")
    assert "(uint64_t)" not in emit("fma.f32", language="c")


@pytest.mark.parametrize("word", ["div.f32", "remquo.f64", "convert.e4m3.f16", "lt.f16"])
def test_bodies_with_flags(word, tmp_path):
    require_tools("cc")
    model = Model.of(word, fpu="arm").with_flags()
    assert_c_gives_the_models_bits([model], ["cc", "-xc"], tmp_path)


VECTOR_WORDS = [
    "remquo.vNbf16",
    "ldexp.vNf16",
    "fmod.vNf16",
    "mad_sat.vNi64",
    "convert_sat.vNu8.vNf32",
]


@pytest.mark.parametrize(("turn", "lanes"), list(enumerate(VECTOR_LANES)))
def test_vector_bodies(turn, lanes):
    for pattern in thinned(VECTOR_WORDS, 3, turn):
        word = pattern.replace("N", str(lanes))
        model = Model.of(word, "libclc")
        operands = generate(word).operands
        harness = Harness(open_device("host"), emitted_kernel(model, as_ir=True), model.operation)
        assert all(map(np.array_equal, harness(*operands).results, model.results(*operands)))


@pytest.mark.parametrize("profile", ["exact", "clspv"])
def test_bodies_are_integer_only_and_32_bit_even_after_optimisation(profile):
    text = emit(*thinned(NARROW, 5, profile != "exact"), profile=profile, ftz=profile != "exact")
    for version in (text, optimised(text)):
        code = "\n".join(line for line in version.splitlines() if line.startswith("  "))
        assert not re.search(
            r"\b(fcmp|fadd|fsub|fmul|fdiv|fneg|fabs|copysign|fpclass|fpto.i|.itofp)\b", code
        )
        assert not re.search(r"(?<!, )\bi64\b", code)  # other than as a vector's index
    assert not re.search(r"\b(nsw|nuw|exact|undef|poison|i64)\b", text)
    assert set(re.findall(r'call \w+ @"([^"]+)', text)) == {"llvm.ctlz.i32"}


def test_saturating_sums_need_nothing_else_and_fold_back():
    for fmt in INTEGERS:
        for function in ("add", "sub"):
            text = emit(f"{function}_sat.{fmt}")
            assert "call" not in text
            assert set(re.findall(r"\bi\d+\b", text)) <= {"i1", f"i{fmt.bits}"}
            if not fmt.signed:
                assert f"@llvm.u{function}.sat.i{fmt.bits}(" in optimised(text)


@pytest.mark.parametrize("version", [15, 19, 22])
def test_each_llvm_reads_it_and_optimises_it_to_integers(version):
    require_tools(f"opt-{version}")
    words = [*thinned(EVERY, 9, version), "fma.v3f16", "add_sat.v16u8", "remquo.v2f32"]
    text = emit(*words, target="spir64")
    assert text.count("define spir_func") == len(words)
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
        "remquo.v2f32",
        *("ldexp.v4f32", "ldexp.f16", "modf.v2f64", "fract.f16", "frexp.v3f32", "ilogb.v8f32"),
        "convert.f32.i64",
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


def c_loops(models):
    """The bodies in portable C, and a loop over each."""
    parts = []
    for model in models:
        name, language = body_name(model), PortableC()
        inputs, (result, *others) = model.signature
        ports = [
            f"{language.type(fmt, model.operation.lanes)} *{x}"
            for x, fmt in (result, *others, *inputs)
        ]
        arguments = [*(f"{x}[i]" for x, _ in inputs), *(f"{x} + i" for x, _ in others)]
        parts += [
            source_of(model, language="c"),
            f"SOFTFLOAT_PUBLIC void loop_{name}(int n, {', '.join(ports)}) {{",
            f"  for (int i = 0; i < n; i++) result[i] = {name}({', '.join(arguments)});\n}}",
        ]
    return "\n".join(parts)


VECTOR_MODELS = [Model.of(word, "mesa") for word in ("remquo.v4f32", "convert_sat.v3i8.v3u64")]


def test_bodies_in_portable_c_under_ubsan(tmp_path):
    require_tools("cc")
    models = [*of_each_function(2, "sincos"), *of_each_function(3, "pown"), *VECTOR_MODELS]
    checked = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    command = ["cc", "-xc", "-std=c99", *checked]
    assert_c_gives_the_models_bits(list(dict.fromkeys(models)), command, tmp_path)


def test_portable_c_is_also_cpp(tmp_path):
    require_tools("c++")
    models = [*thinned(of_each_function(4, None), 2), Model.of("exp.f32"), *VECTOR_MODELS]
    command = ["c++", "-xc++", "-std=c++11"]
    assert_c_gives_the_models_bits(list(dict.fromkeys(models)), command, tmp_path)


def assert_c_gives_the_models_bits(models, command, tmp_path):
    strict = ["-pedantic", "-Wall", "-Werror", "-shared", "-fPIC"]
    tool(*command, *strict, "-", "-o", tmp_path / "bodies.so", input=c_loops(models).encode())
    library = ctypes.CDLL(tmp_path / "bodies.so")

    def compute(model, *operands):
        outputs = [np.empty(4092, port.format.bits_dtype) for port in model.signature.outputs]
        pointers = (ctypes.c_void_p(array.ctypes.data) for array in (*outputs, *operands))
        library[f"loop_{body_name(model)}"](4092 // model.operation.lanes, *pointers)
        return outputs

    for model in models:
        assert_gives_the_models_bits(model, compute, 4092)


def test_portable_c_is_also_cuda():
    """By NVIDIA's run-time compiler, which needs no GPU."""
    require_modules("cuda")
    from cuda.bindings import nvrtc

    models = [
        *(sample(x)[0] for x in ("div", "convert", "mad_sat", "frexp", "exp")),
        *VECTOR_MODELS,
    ]
    source = c_loops(models) + emit("fma.f32", language="c", profile="mesa", hw_fma_switch=True)
    try:
        _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"bodies.cu", 0, [], [])
    except RuntimeError:
        require(False, "NVRTC")
    options = [b"--relocatable-device-code=true", b"--Ofast-compile=max"]  # nothing is run
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.strip(b"\0 ")) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, b"")


def test_bodies_in_opencl_c():
    """Through clang and the JIT, since PoCL has no half."""
    require_tools("clang-15")
    models = [model for model in of_each_function(5, "exp") if model.operation.is_in_opencl]
    source = "".join(source_of(model, language="opencl") for model in models)
    text = clang_ir(source, "-O1", "-Werror")
    text = re.sub(r"spir_func |^target .*|^declare .*@_Z3clz.*", "", text, flags=re.MULTILINE)
    for code, kind in ("j", "i32"), ("m", "i64"):
        text += f"define {kind} @_Z3clz{code}({kind} %x) {{\n%n = call {kind} @llvm.ctlz.{kind}({kind} %x, i1 false)\nret {kind} %n\n}}\n"
    assert_ir_gives_the_models_bits(text, models, 1)


@pytest.mark.parametrize("word", ["remquo.v2f64", "div.bf16"])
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
