"""Kernels with no control flow, in LLVM IR or OpenCL C: loads, calls of traced code, and stores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from softfloat.codegen.ir.mangling import llvm_type
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.c_bodies import OpenCLC
from softfloat.codegen.printers.llvm_bodies import Bodies
from softfloat.graph import Graph, trace
from softfloat.graph.lowering import without_shortcuts
from softfloat.spec.formats import U32, UNSIGNED_OF_WIDTH, Format
from softfloat.spec.signature import Port, Signature


class Script(ABC):
    """Its buffers and values are ports of unsigned integers, named as in the text."""

    form: str
    item = Port("item", U32)  # the work-item's number

    def __init__(self, int64: bool) -> None:
        self._int64 = int64
        self._buffers: list[Port] = []
        self._lines: list[str] = []
        self._functions: dict[Graph, str] = {}
        self._definitions: dict[str, None] = {}
        self._values = 0

    def buffer(self, fmt: Format) -> Port:
        """The kernel's next parameter."""
        self._buffers.append(Port(f"p{len(self._buffers)}", UNSIGNED_OF_WIDTH[fmt.bits]))
        return self._buffers[-1]

    def load(self, buffer: Port, index: Port | int) -> Port:
        value = self._value(buffer.format)
        self._lines.append(self._load(value, buffer, index))
        return value

    def store(self, buffer: Port, index: Port, value: Port) -> None:
        self._lines.append(self._store(value, buffer, index))

    def call(self, code: Callable[..., Any], inputs: Sequence[Port], *made: Format) -> list[Port]:
        """`code` takes a word for each input, and gives one of each format."""
        outputs = [self._value(fmt) for fmt in made]
        graph = without_shortcuts(
            trace(code, Signature(_renamed("x", inputs), _renamed("y", outputs)))
        )
        name = self._functions.setdefault(graph, f"f{len(self._functions)}")
        self._lines.append(self._call(name, Signature(tuple(inputs), tuple(outputs))))
        return outputs

    def call_defined(
        self, name: str, signature: Signature, inputs: Sequence[Port], *definitions: str
    ) -> list[Port]:
        """Calls a function that is given as text, and that may take and give floats."""
        self._definitions |= dict.fromkeys(definitions)
        arguments = map(self._cast, inputs, (port.format for port in signature.inputs))
        made = tuple(self._value(fmt)._replace(format=fmt) for _, fmt in signature.outputs)
        self._lines.append(self._call(name, Signature(tuple(arguments), made)))
        return [self._cast(value, UNSIGNED_OF_WIDTH[value.format.bits]) for value in made]

    def _cast(self, value: Port, fmt: Format) -> Port:
        cast = self._value(fmt)._replace(format=fmt)
        self._lines.append(self._reinterpret(cast, value))
        return cast

    def word(self, code: Callable[..., Any], *inputs: Port) -> Port:
        return self.call(code, inputs, U32)[0]

    def _value(self, fmt: Format) -> Port:
        self._values += 1
        return Port(f"v{self._values}", UNSIGNED_OF_WIDTH[fmt.bits])

    @abstractmethod
    def _load(self, value: Port, buffer: Port, index: Port | int) -> str: ...

    @abstractmethod
    def _store(self, value: Port, buffer: Port, index: Port) -> str: ...

    @abstractmethod
    def _reinterpret(self, cast: Port, value: Port) -> str: ...

    @abstractmethod
    def _call(self, name: str, signature: Signature) -> str: ...

    @abstractmethod
    def text(self) -> str: ...


def _renamed(letter: str, ports: Sequence[Port]) -> tuple[Port, ...]:
    return tuple(port._replace(name=f"{letter}{i}") for i, port in enumerate(ports))


class OpenCLScript(Script):
    form = "cl"

    def _load(self, value: Port, buffer: Port, index: Port | int) -> str:
        place = index.name if isinstance(index, Port) else index
        return f"{value.format.opencl} {value.name} = {buffer.name}[{place}];"

    def _store(self, value: Port, buffer: Port, index: Port) -> str:
        return f"{buffer.name}[{index.name}] = {value.name};"

    def _reinterpret(self, cast: Port, value: Port) -> str:
        return f"{cast.format.opencl} {cast.name} = as_{cast.format.opencl}({value.name});"

    def _call(self, name: str, signature: Signature) -> str:
        first, *others = signature.outputs
        arguments = [x.name for x in signature.inputs] + [f"&{y.name}" for y in others]
        declared = "".join(f"{y.format.opencl} {y.name}; " for y in signature.outputs)
        return f"{declared}{first.name} = {name}({', '.join(arguments)});"

    def text(self) -> str:
        parameters = (f"global {fmt.opencl} *restrict {name}" for name, fmt in self._buffers)
        lines = [
            *self._definitions,
            *(
                OpenCLC().scalar(graph, name, OpenCLC.internal, int64=self._int64)
                for graph, name in self._functions.items()
            ),
            f"kernel void {wrapper.ENTRY}({', '.join(parameters)}) {{",
            f"uint {self.item.name} = get_global_id(0);",
        ]
        return "\n".join([*lines, *self._lines, "}\n"])


class LLVMScript(Script):
    form = "ll"
    _POINTER = "ptr addrspace(1)"

    def _place(self, buffer: Port, index: Port | int) -> tuple[str, str]:
        """The instruction that finds it, and the operand that names it."""
        name, offset = (
            f"%at{len(self._lines)}",
            f"%{index.name}" if isinstance(index, Port) else index,
        )
        element = f"i{buffer.format.bits}, {self._POINTER} %{buffer.name}, i32 {offset}"
        return f"{name} = getelementptr inbounds {element}", f"{self._POINTER} {name}"

    def _load(self, value: Port, buffer: Port, index: Port | int) -> str:
        finding, place = self._place(buffer, index)
        return f"{finding}\n%{value.name} = load i{value.format.bits}, {place}"

    def _store(self, value: Port, buffer: Port, index: Port) -> str:
        finding, place = self._place(buffer, index)
        return f"{finding}\nstore i{value.format.bits} %{value.name}, {place}"

    def _reinterpret(self, cast: Port, value: Port) -> str:
        source, target = (llvm_type(port.format, 1) for port in (value, cast))
        return f"%{cast.name} = bitcast {source} %{value.name} to {target}"

    def _call(self, name: str, signature: Signature) -> str:
        return wrapper.llvm_call(signature, name, convention="spir_func")

    def text(self) -> str:
        bodies = Bodies("spir", self._int64, pointers=True)
        for graph, name in self._functions.items():
            bodies.scalar(graph, name, internal=True).attributes.add("alwaysinline")
        parameters = (f"{self._POINTER} noalias %{buffer.name}" for buffer in self._buffers)
        lines = [
            f'target datalayout = "{wrapper.SPIR_LAYOUT}"',
            str(bodies),
            *self._definitions,
            "declare spir_func i32 @_Z13get_global_idj(i32) nounwind readnone",
            f"define spir_kernel void @{wrapper.ENTRY}({', '.join(parameters)}) {{",
            f"%{self.item.name} = call spir_func i32 @_Z13get_global_idj(i32 0)",
        ]
        return "\n".join([*lines, *self._lines, "ret void", "}\n"])
