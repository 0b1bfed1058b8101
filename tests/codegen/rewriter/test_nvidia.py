"""NVIDIA's intrinsics, against LLVM's constant folder and the PTX that LLVM makes of them."""

import re
from itertools import product

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.builtins.spellings import meaning_of
from tests.codegen.snippets import DTYPES, SIZES, Snippet, module_of, operands, rewritten_results

MODES = {"rn": "rte", "rz": "rtz", "rp": "rtp", "rm": "rtn"}
TYPES = {"f": "float", "d": "double", "i": "i32", "ui": "i32", "ll": "i64", "ull": "i64"}
ARITIES = {"add": 2, "mul": 2, "div": 2, "fma": 3, "sqrt": 1, "rcp": 1}
ARITIES_WITHOUT_MODE = {"ceil": 1, "floor": 1, "trunc": 1, "round": 1, "fmin": 2, "fmax": 2}


def intrinsics():
    """Yields each intrinsic's name, its number of operands, their type, and its result's type."""
    for tail in ("d", "f", "ftz.f"):
        kind = TYPES[tail[-1]]
        for (name, arity), mode in product(ARITIES.items(), MODES):
            yield f"{name}.{mode}.{tail}", arity, kind, kind
        for name, arity in ARITIES_WITHOUT_MODE.items():
            yield f"{name}.{tail}", arity, kind, kind
    yield from ((name, 1, "float", "float") for name in ("fabs.f32", "fabs.ftz.f32"))
    for (source, operand), (target, result), mode in product(TYPES.items(), TYPES.items(), MODES):
        floats = [x for x in (source, target) if x in "fd"]
        if len(floats) == 1 or floats == ["d", "f"]:
            flushes = source == "f" or floats == ["d", "f"]
            for ftz in ("", ".ftz") if flushes else ("",):
                yield f"{source}2{target}.{mode}{ftz}", 1, operand, result


def call(name, arguments, kind, result):
    listed = ", ".join(f"{kind} {x}" for x in arguments)
    return Snippet(f"%r = call {result} @llvm.nvvm.{name}({listed})", kind, result)


def snippets():
    return [call(name, ["%a", "%b", "%c"][:arity], *types) for name, arity, *types in intrinsics()]


def nvptx():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine("sm_80", opt=0)


def folded(calls):
    """Returns the bits that LLVM's constant folder gives for each call, or None if it gives none."""
    functions = []
    for n, (body, _, result, *_) in enumerate(calls):
        word = f"i{8 * np.dtype(DTYPES[result]).itemsize}"
        bits = f"%bits = bitcast {result} %r to {word}\nret {word} %bits"
        functions.append(f"define {word} @f{n}() {{\n{body}\n{bits}\n}}")
    module = llvm.parse_assembly("\n".join(functions))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sccp_pass()
    passes.run(module, llvm.create_pass_builder(nvptx(), llvm.create_pipeline_tuning_options()))
    return [None if x[0] == "%" else int(x) for x in re.findall(r"ret i\d+ (\S+)", str(module))]


def literal(x):
    return str(x) if x.dtype.kind == "i" else f"0x{np.float64(x).view(np.uint64):016X}"


def is_nan(bits, like):
    return np.isnan(np.array(bits, f"i{like.itemsize}").view(like.dtype))


def test_against_llvms_constant_folder():
    values = 2 * SIZES  # each comes once as the first operand, and once as the second
    rows = [values * n + (7 * n) % values for n in range(values)]
    calls, cases = [], []
    for (name, arity, kind, result), got in zip(
        intrinsics(), rewritten_results(snippets()), strict=True
    ):
        for row in rows:
            arguments = [literal(column[row]) for column in operands(kind)[:arity]]
            calls.append(call(name, arguments, kind, result))
            cases.append((name, arguments, got[row]))
    judged = [
        (*case, bits) for case, bits in zip(cases, folded(calls), strict=True) if bits is not None
    ]
    assert len(judged) > 5000
    assert [
        (name, arguments, got, bits)
        for name, arguments, got, bits in judged
        if got.view(f"i{got.itemsize}") != bits and not (np.isnan(got) and is_nan(bits, got))
    ] == []


def test_against_the_modifiers_in_ptx():
    text = 'target triple = "nvptx64-nvidia-cuda"\n' + module_of(snippets())
    functions = nvptx().emit_assembly(llvm.parse_assembly(text)).split(".visible .func")[1:]
    for (name, *_), ptx in zip(intrinsics(), functions, strict=True):
        (instruction,) = re.findall(r"^\t(?!ld\.|st\.|ret|mov\.)([a-z][\w.]+)", ptx, re.M)
        opcode, *words = instruction.split(".")
        meaning = meaning_of(f"llvm.nvvm.{name}")
        rounding = next((MODES[word[:2]] for word in words if word[:2] in MODES), None)
        assert (meaning.rounding, meaning.ftz) == (rounding, "ftz" in words), name
        if meaning.function == "convert":
            signed = [word[0] != "u" for word in words[-2:]]
            assert [meaning.result_signed, meaning.operand_signed] == signed, name
        else:
            functions = {"cvt": "rint", "rcp": "recip", "min": "fmin", "max": "fmax", "abs": "fabs"}
            assert meaning.function == functions.get(opcode, opcode), name


def test_libdevices_conversions_mean_what_their_intrinsics_do():
    names = {"float": "f", "double": "d", "int": "i", "uint": "ui", "ll": "ll", "ull": "ull"}
    suffixes = {"rn": "rn", "rz": "rz", "ru": "rp", "rd": "rm"}
    for source, target, suffix in product(("float", "double"), list(names)[2:], suffixes):
        intrinsic = meaning_of(f"llvm.nvvm.{names[source]}2{names[target]}.{suffixes[suffix]}")
        assert meaning_of(f"__nv_{source}2{target}_{suffix}") == intrinsic._replace(
            needs_float=True
        )
    assert meaning_of("llvm.nvvm.d2i.hi") is None
