"""Debian's libclc binaries, compiled for this processor with llvmlite and run as an oracle."""

import ctypes
import re
from functools import partial
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.ir.mangling import builtin_symbol
from softfloat.devices.jit import host_machine, jit
from softfloat.devices.retarget import optimise
from softfloat.spec.formats import F32

ROOT = Path(__file__).parents[1] / ".cache/libclc"  # filled by .ci/fetch-libclc
PROFILE_OF = {22: "libclc", 19: "libclc19"}

FUNCTIONS = ("fma", "fmod", "remainder", "remquo", "add_sat", "sub_sat", "mad_sat", "convert_sat")


def has(operation):
    """Whether libclc computes it in software, and so has behaviour of its own."""
    in_opencl = all(fmt.spelling.in_opencl for fmt in operation.signature.formats)
    return in_opencl and operation.function.name in FUNCTIONS


def available():
    return all((ROOT / str(release)).is_dir() for release in PROFILE_OF)


def library_of(operation, nvidia=False):
    """Only the r600 library has the software fma, and only the amdgcn one has the half forms."""
    software_fma = operation.function.name == "fma" and operation.operand is F32
    return "cedar-r600--" if software_fma else "nvptx64--" if nvidia else "tahiti-amdgcn--"


def extract(release, library, symbols):
    """Those functions and what they call, as IR for no particular target."""
    module = llvm.parse_bitcode((ROOT / f"{release}/usr/lib/clc/{library}.bc").read_bytes())
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "external" if value.name in symbols else "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(
        module, llvm.create_pass_builder(host_machine(), llvm.create_pipeline_tuning_options())
    )
    text = re.sub(r"^(target|attributes) .*| #\d+|,? addrspace\(\d\)", "", str(module), flags=re.M)
    text = text.replace("addrspacecast", "bitcast")
    # mad_sat(long) promises that its multiply never overflows, and it can. Devices wrap.
    return text.replace("mul nsw i64", "mul i64")


def loop_ir(name, symbol, operation, attributes=""):
    """The function returns its first output, and takes a pointer for each other."""
    inputs, (result, *others) = operation.signature
    ports = (result, *others, *inputs)
    types = {port.name: port.format.spelling.llvm for port in ports}
    steps = [f"%{x}.at = getelementptr {kind}, ptr %{x}, i64 %i" for x, kind in types.items()]
    steps += [f"%{x}.value = load {types[x]}, ptr %{x}.at" for x, _ in inputs]
    arguments = [f"{types[x]} %{x}.value" for x, _ in inputs] + [f"ptr %{x}.at" for x, _ in others]
    body = "\n  ".join(steps)
    return f"""
define void @{name}(i64 %count, ptr noalias {", ptr ".join(f"%{x}" for x in types)}) {attributes} {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  {body}
  %value = call {types[result.name]} @{symbol}({", ".join(arguments)}) alwaysinline
  store {types[result.name]} %value, ptr %{result.name}.at
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


class Compiled:
    """Loops over the functions that `symbols` names for each model, optimised at `level`."""

    def __init__(self, text, symbols, level=3, attributes=""):
        operations = {symbol: model.operation for model, symbol in symbols.items()}
        loops = "".join(loop_ir(f"loop.{s}", s, x, attributes) for s, x in operations.items())
        module, machine = llvm.parse_assembly(text + loops), host_machine(level)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        optimise(module, machine, level)
        self.engine = jit(module, machine)
        self.symbols = symbols

    def bind(self, model, operands, *outs):
        """A call with no arguments, for timing."""
        address = self.engine.get_function_address(f"loop.{self.symbols[model]}")
        pointers = [x.ctypes.data_as(ctypes.c_void_p) for x in (*outs, *operands)]
        function = ctypes.CFUNCTYPE(None, ctypes.c_size_t, *map(type, pointers))(address)
        return partial(function, len(outs[0]), *pointers)

    def results(self, model, *operands):
        operands = [np.ascontiguousarray(operand) for operand in operands]
        ports = model.operation.signature.outputs
        outs = tuple(np.empty(len(operands[0]), port.format.bits_dtype) for port in ports)
        self.bind(model, operands, *outs)()
        return outs

    def __call__(self, model, *operands):
        return self.results(model, *operands)[0]


def compile_libclc(release, models, **options):
    """The models must all be of one library. The options are those of `Compiled`."""
    (library,) = {library_of(model.operation) for model in models}
    # On amdgcn, a private pointer is in address space 5.
    symbols = {model: re.sub("Pi$", "PU3AS5i", builtin_symbol(model)) for model in models}
    return Compiled(extract(release, library, set(symbols.values())), symbols, **options)
