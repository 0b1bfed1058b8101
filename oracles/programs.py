"""Real programs with narrow bugs, run on vectors. Each gives the cases that it gets wrong."""

import ctypes
import re
import subprocess

import numpy as np

_FOLDED = {"fma": "llvm.fma", "fmod": "frem", "add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}  # fmt: skip
# Run by the Python that has the release under test, on lines of operands and the right result.
_Z3 = """
import sys, z3
name, exponent_bits, precision, mode = sys.argv[1:]
sort = z3.FPSort(int(exponent_bits), int(precision))
variables = [z3.BitVec(x, sort.ebits() + sort.sbits()) for x in "rabc"]
right, a, b, c = (z3.fpBVToFP(x, sort) for x in variables)
rounding = getattr(z3, mode)()
term = {
    "fma": z3.fpFMA(rounding, a, b, c), "add": z3.fpAdd(rounding, a, b),
    "sub": z3.fpSub(rounding, a, b), "mul": z3.fpMul(rounding, a, b),
    "div": z3.fpDiv(rounding, a, b), "sqrt": z3.fpSqrt(rounding, a),
    "rint": z3.fpRoundToIntegral(rounding, a), "remainder": z3.fpRem(a, b),
}[name]
circuit = z3.Tactic("fpa2bv")(term == right).as_expr()
for number, line in enumerate(sys.stdin):
    case = z3.ModelRef(z3.Z3_mk_model(sort.ctx.ref()), sort.ctx)
    for x, bits in zip(variables, line.split()):
        case.update_value(x, z3.BitVecVal(int(bits), x.size()))
    if not z3.is_true(case.eval(circuit, model_completion=True)):
        print(number)
"""
_CASTS = {
    "ml_dtypes": """
import sys, numpy, ml_dtypes
values = numpy.frombuffer(sys.stdin.buffer.read(), sys.argv[1])
sys.stdout.buffer.write(values.astype(getattr(ml_dtypes, sys.argv[2])).tobytes())
""",
    "bitstring": """
import sys, numpy, bitstring
for x in numpy.frombuffer(sys.stdin.buffer.read(), sys.argv[1]).tolist():
    sys.stdout.buffer.write(bitstring.Bits(e4m3mxfp=x).bytes)
""",
}
_Z3_MODES = {"rte": "RNE", "rna": "RNA", "rtz": "RTZ", "rtp": "RTP", "rtn": "RTN"}


def _output(command, text):
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def _rows(operands):
    return zip(*(column.tolist() for column in operands), strict=True)


def folded_by_llvm(opt, model, operands):
    """Returns the cases that the constant folder of that `opt` gets wrong."""
    return wrong_cases(model, operands, results_of_llvms_folder(opt, model, operands))


def results_of_llvms_folder(opt, model, operands):
    """Returns the bits that the constant folder of that `opt` gives."""
    fmt = model.operation.operand
    real, integer, name = fmt.spelling.llvm, f"i{fmt.bits}", _FOLDED[model.operation.function.name]
    intrinsic = f"{real} @{name}.{fmt}"

    def function(number, row):
        values = [f"bitcast ({integer} {x} to {real})" for x in row]
        call = f"call {intrinsic}({', '.join(f'{real} {x}' for x in values)})"
        step = call if "." in name else f"{name} {real} {', '.join(values)}"
        return f"define {integer} @f{number}() {{\n%r = {step}\n%b = bitcast {real} %r to {integer}\nret {integer} %b\n}}"

    module = [function(*numbered) for numbered in enumerate(_rows(operands))]
    if "." in name:
        module.append(f"declare {intrinsic}({', '.join([real] * len(operands))})")
    folded = _output([opt, "-S", "-passes=instsimplify"], "\n".join(module))
    results = [int(x) & fmt.mask for x in re.findall(r"ret i\d+ (-?\d+)", folded)]
    assert len(results) == len(operands[0])
    return np.array(results, fmt.bits_dtype)


def blasted_by_z3(python, model, operands):
    """By the circuit that this Python's z3-solver solves such a term with."""
    fmt = model.operation.operand
    sort = str(fmt.bits - fmt.precision), str(fmt.precision)
    command = [
        python,
        "-c",
        _Z3,
        model.operation.function.name,
        *sort,
        _Z3_MODES[model.rules.rounding],
    ]
    text = "\n".join(" ".join(map(str, row)) for row in _rows([model(*operands), *operands]))
    return np.array(_output(command, text).split(), int)


def called_in(library, model, operands):
    """By the function of that shared C library."""
    operation = model.operation
    real = np.ctypeslib.as_ctypes_type(operation.operand.storage)
    suffix = "f" if real is ctypes.c_float else ""
    function = getattr(ctypes.CDLL(library), operation.function.names.c + suffix)
    quotient = ctypes.c_int()
    pointers = [ctypes.byref(quotient) for _ in operation.signature.outputs[1:]]
    function.restype = real
    results, quotients = [], []
    for row in _rows([x.view(operation.operand.storage) for x in operands]):
        results.append(function(*map(real, row), *pointers))
        quotients.append(quotient.value)
    results = np.array(results, operation.result.storage).view(operation.result.bits_dtype)
    wrong = wrong_cases(model, operands, results)
    if pointers:  # C asks only for the quotient's sign and its last three bits
        right = model.results(*operands)[1].view(np.int32)
        differs = (np.fmod(quotients, 8) != np.fmod(right, 8)) & ~operation.result.is_nan(results)
        wrong = np.union1d(wrong, np.flatnonzero(differs))
    return wrong


def cast_by(package, python, model, operands):
    """By that Python's ml_dtypes or bitstring."""
    operand, result = model.operation.operand, model.operation.result
    command = [python, "-c", _CASTS[package], operand.storage.name, result.spelling.ml_dtypes]
    made = subprocess.run(command, input=operands[0].tobytes(), capture_output=True, check=True)
    return wrong_cases(model, operands, np.frombuffer(made.stdout, result.bits_dtype))


def wrong_cases(model, operands, results):
    """Any NaN passes for another."""
    fmt, right = model.operation.result, model(*operands)
    return np.flatnonzero((results != right) & ~(fmt.is_nan(results) & fmt.is_nan(right)))
