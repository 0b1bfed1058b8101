"""Kernels with no control flow, in LLVM IR or OpenCL C: loads, calls of traced code, and stores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from softfloat.codegen.ir.builder import Builder, Callee, definitions_of
from softfloat.codegen.ir.types import Value, holding, pointer
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.c_bodies import OpenCLC
from softfloat.codegen.printers.llvm_bodies import BodyPrinter
from softfloat.graph import Graph, trace
from softfloat.graph.lowering import without_shortcuts
from softfloat.spec.formats import U32, UNSIGNED_OF_WIDTH, Format
from softfloat.spec.signature import Port, Signature


class Script(ABC):
    """Writes one kernel. Its buffers and values are ports of unsigned integers."""

    form: str
    item = Port("item", U32)  # the work-item's number

    def __init__(self, int64: bool) -> None:
        self._int64 = int64
        self._buffers: list[Port] = []
        self._functions: dict[Graph, Callee] = {}
        self._values = 0

    def buffer(self, fmt: Format) -> Port:
        """Adds the kernel's next parameter, and returns it."""
        self._buffers.append(Port(f"p{len(self._buffers)}", UNSIGNED_OF_WIDTH[fmt.bits]))
        return self._buffers[-1]

    def load(self, buffer: Port, index: Port | int) -> Port:
        value = self._value(buffer.format)
        self._load(value, buffer, index)
        return value

    def call(self, code: Callable[..., Any], inputs: Sequence[Port], *made: Format) -> list[Port]:
        """Traces and calls `code`, from a word for each input to one of each format."""
        outputs = [self._value(fmt) for fmt in made]
        graph = without_shortcuts(
            trace(code, Signature(_renamed("x", inputs), _renamed("y", outputs)))
        )
        if graph not in self._functions:
            self._functions[graph] = self._printed(graph, f"f{len(self._functions)}")
        self._call(self._functions[graph], Signature(tuple(inputs), tuple(outputs)))
        return outputs

    def call_defined(
        self, callee: Callee, signature: Signature, inputs: Sequence[Port]
    ) -> list[Port]:
        """Calls a function in the script's language, which may take and give floats."""
        arguments = map(self._cast, inputs, (port.format for port in signature.inputs))
        made = tuple(self._value(fmt)._replace(format=fmt) for _, fmt in signature.outputs)
        self._call(callee, Signature(tuple(arguments), made))
        return [self._cast(value, UNSIGNED_OF_WIDTH[value.format.bits]) for value in made]

    def _cast(self, value: Port, fmt: Format) -> Port:
        cast = self._value(fmt)._replace(format=fmt)
        self._reinterpret(cast, value)
        return cast

    def word(self, code: Callable[..., Any], *inputs: Port) -> Port:
        """Calls traced code that gives one 32-bit word."""
        return self.call(code, inputs, U32)[0]

    def _value(self, fmt: Format) -> Port:
        self._values += 1
        return Port(f"v{self._values}", UNSIGNED_OF_WIDTH[fmt.bits])

    @abstractmethod
    def _load(self, value: Port, buffer: Port, index: Port | int) -> None: ...

    @abstractmethod
    def store(self, buffer: Port, index: Port, value: Port) -> None: ...

    @abstractmethod
    def _reinterpret(self, cast: Port, value: Port) -> None: ...

    @abstractmethod
    def _call(self, callee: Callee, signature: Signature) -> None: ...

    @abstractmethod
    def _printed(self, graph: Graph, name: str) -> Callee: ...

    @abstractmethod
    def text(self) -> str: ...


def _renamed(letter: str, ports: Sequence[Port]) -> tuple[Port, ...]:
    return tuple(port._replace(name=f"{letter}{i}") for i, port in enumerate(ports))


class OpenCLScript(Script):
    form = "cl"

    def __init__(self, int64: bool) -> None:
        super().__init__(int64)
        self._lines: list[str] = []
        self._callees: list[Callee] = []

    def _load(self, value: Port, buffer: Port, index: Port | int) -> None:
        self._assign(value, f"{buffer.name}[{index.name if isinstance(index, Port) else index}]")

    def store(self, buffer: Port, index: Port, value: Port) -> None:
        self._lines.append(f"{buffer.name}[{index.name}] = {value.name};")

    def _reinterpret(self, cast: Port, value: Port) -> None:
        self._assign(cast, f"as_{cast.format.opencl}({value.name})")

    def _call(self, callee: Callee, signature: Signature) -> None:
        first, *others = signature.outputs
        arguments = [x.name for x in signature.inputs] + [f"&{y.name}" for y in others]
        self._callees.append(callee)
        self._lines += [f"{y.format.opencl} {y.name};" for y in others]
        self._assign(first, f"{callee.name}({', '.join(arguments)})")

    def _assign(self, value: Port, expression: str) -> None:
        self._lines.append(f"{value.format.opencl} {value.name} = {expression};")

    def _printed(self, graph: Graph, name: str) -> Callee:
        text = OpenCLC().scalar(graph, name, OpenCLC.internal, int64=self._int64)
        return Callee(name, definitions={name: text})

    def text(self) -> str:
        parameters = (f"global {fmt.opencl} *restrict {name}" for name, fmt in self._buffers)
        lines = [
            definitions_of(self._callees),
            f"kernel void {wrapper.ENTRY}({', '.join(parameters)}) {{",
            f"uint {self.item.name} = get_global_id(0);",
        ]
        return "\n".join([*lines, *self._lines, "}\n"])


class LLVMScript(Script):
    form = "ll"

    def __init__(self, int64: bool) -> None:
        super().__init__(int64)
        self._builder = Builder()
        self._of = {self.item: wrapper.global_id(self._builder)}  # the value of each port

    def buffer(self, fmt: Format) -> Port:
        self._of[buffer := super().buffer(fmt)] = self._builder.parameter(pointer(1), "noalias")
        return buffer

    def _place(self, buffer: Port, index: Port | int) -> Value:
        offset = self._of[index] if isinstance(index, Port) else index
        return self._builder.address(
            holding(buffer.format), self._of[buffer], offset, inbounds=True
        )

    def _load(self, value: Port, buffer: Port, index: Port | int) -> None:
        self._of[value] = self._builder.load(holding(value.format), self._place(buffer, index))

    def store(self, buffer: Port, index: Port, value: Port) -> None:
        self._builder.store(self._of[value], self._place(buffer, index))

    def _reinterpret(self, cast: Port, value: Port) -> None:
        self._of[cast] = self._builder.cast("bitcast", self._of[value], holding(cast.format))

    def _call(self, callee: Callee, signature: Signature) -> None:
        arguments = [self._of[port] for port in signature.inputs]
        others = [holding(port.format) for port in signature.outputs[1:]]
        made = self._builder.call_for_outputs(callee, arguments, others)
        self._of.update(zip(signature.outputs, made, strict=True))

    def _printed(self, graph: Graph, name: str) -> Callee:
        printer = BodyPrinter("spir", self._int64, pointers=True, attributes=("alwaysinline",))
        return printer.scalar(graph, name, internal=True)

    def text(self) -> str:
        return wrapper.spir_module(self._builder)
