"""Prints graphs as functions of OpenCL C, or of a C99 that is also C++ and CUDA.

A function returns its first output, and stores any others through pointers that follow its inputs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from softfloat.codegen.ir.mangling import opencl_pragmas, opencl_type
from softfloat.codegen.printers.c_statements import SCALAR, Printer
from softfloat.codegen.printers.device_form import Switch, for_device
from softfloat.graph import Graph, Node, Op
from softfloat.spec.formats import SIGNED_OF_WIDTH, UNSIGNED_OF_WIDTH, Float, Format
from softfloat.spec.signature import Signature

Shapes = Iterable[tuple[Format, int]]  # formats, each with its lanes


class Language(ABC):
    """A dialect of C in which function bodies are printed."""

    templates: ClassVar[dict[Op, str]]
    public: str
    internal: str
    library: str  # what goes before the name of a function of C's library

    @abstractmethod
    def type(self, fmt: Format, lanes: int = 1) -> str: ...

    @abstractmethod
    def declared(self, name: str, target: Format, variable: str, source: Format) -> str:
        """Returns the declaration of a variable that has the bits of another variable."""

    @abstractmethod
    def lane(self, vector: str, lane: int) -> str: ...

    @abstractmethod
    def prelude(self, shapes: Shapes, switches: Sequence[Switch]) -> Iterator[str]: ...

    def scalar(
        self,
        graph: Graph,
        name: str,
        qualifier: str,
        switch: Switch | None = None,
        int64: bool = False,
    ) -> str:
        """Returns the source of a function that computes the graph for one case."""
        graph = for_device(graph, self.templates, int64)
        inputs, outputs = graph.signature

        def names(bits: int) -> dict[str, object]:
            unsigned, signed = UNSIGNED_OF_WIDTH[bits], SIGNED_OF_WIDTH[bits]
            return {"U": self.type(unsigned), "S": self.type(signed), "M": "int"}

        def load(node: Node, _copy: int, _args: list[str]) -> str | None:
            return f"{inputs[node.value].name}_bits" if node.op is Op.INPUT else None

        printer, arguments = Printer(graph, self.templates, names, load), (x for x, _ in inputs)
        used = [inputs[node.value] for node in graph.nodes if node.op is Op.INPUT]
        lines = []
        if switch:
            call = f"{self.library}{switch.function}({', '.join(arguments)})"
            lines.append(f"if ({switch.question}()) return {call};")
        lines += [self._copied(f"{x}_bits", _carrier(fmt), x, fmt) for x, fmt in used]
        lines += printer.statements()
        for (output, fmt), root in zip(outputs, printer.results(), strict=True):
            bits = self.type(_carrier(fmt))
            lines.append(f"const {bits} {output}_bits = ({bits}){root};")
            lines.append(self._copied(f"{output}_value", fmt, f"{output}_bits", _carrier(fmt)))
        return self._function(graph.signature, 1, qualifier, name, lines)

    def vector(
        self, signature: Signature, lanes: int, name: str, qualifier: str, scalar: str
    ) -> str:
        """Returns the source of a function that calls the function `scalar` for each lane."""
        (result, _), *others = signature.outputs
        lines = [f"{self.type(fmt, lanes)} {x}_value;" for x, fmt in signature.outputs]
        lines += [f"{self.type(fmt)} {x}_lane;" for x, fmt in others]
        for lane in range(lanes):
            arguments = [self.lane(x, lane) for x, _ in signature.inputs]
            arguments += [f"&{x}_lane" for x, _ in others]
            lines.append(
                f"{self.lane(f'{result}_value', lane)} = {scalar}({', '.join(arguments)});"
            )
            lines += [f"{self.lane(f'{x}_value', lane)} = {x}_lane;" for x, _ in others]
        return self._function(signature, lanes, qualifier, name, lines)

    def _function(
        self, signature: Signature, lanes: int, qualifier: str, name: str, lines: list[str]
    ) -> str:
        result, *others = signature.outputs
        parameters = [f"{self.type(fmt, lanes)} {x}" for x, fmt in signature.inputs]
        parameters += [f"{self.type(fmt, lanes)} *{x}" for x, fmt in others]
        ending = [*(f"*{x} = {x}_value;" for x, _ in others), f"return {result.name}_value;"]
        body = "".join(f"    {line}\n" for line in lines + ending)
        heading = f"{qualifier}{self.type(result.format, lanes)} {name}({', '.join(parameters)})"
        return f"{heading} {{\n{body}}}\n"

    def _copied(self, name: str, target: Format, variable: str, source: Format) -> str:
        if self.type(source) == self.type(target):
            return f"const {self.type(target)} {name} = {variable};"
        return self.declared(name, target, variable, source)


class OpenCLC(Language):
    templates: ClassVar = SCALAR | {Op.CLZ: "clz({0})"}
    public = ""
    internal = "static "
    library = "__builtin_"

    def type(self, fmt: Format, lanes: int = 1) -> str:
        return opencl_type(fmt, lanes)

    def declared(self, name: str, target: Format, variable: str, source: Format) -> str:
        return f"const {target.opencl} {name} = as_{target.opencl}({variable});"

    def lane(self, vector: str, lane: int) -> str:
        return f"{vector}.s{lane:x}"

    def prelude(self, shapes: Shapes, switches: Sequence[Switch]) -> Iterator[str]:
        yield from opencl_pragmas(fmt for fmt, _ in shapes)
        yield from (f"bool {switch.question}(void);" for switch in switches)


# NVRTC has no headers. The linkage keeps a function's symbol the same in C++.
_PORTABILITY = """\
#ifndef SOFTFLOAT_PUBLIC
#ifdef __CUDACC_RTC__
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned uint32_t;
typedef long long int64_t; typedef unsigned long long uint64_t;
#define SOFTFLOAT_WHERE __device__
#else
#include <stdint.h>
#include <string.h>
#ifdef __CUDACC__
#define SOFTFLOAT_WHERE __host__ __device__
#else
#define SOFTFLOAT_WHERE
#endif
#endif
#ifdef __cplusplus
#define SOFTFLOAT_PUBLIC extern "C" SOFTFLOAT_WHERE
#else
#define SOFTFLOAT_PUBLIC
#endif
#endif"""


class PortableC(Language):
    """C99 that is also C++ and CUDA.

    C has no small floats, so they are passed as unsigned bits. A vector is a struct of lanes.
    """

    templates: ClassVar = SCALAR
    public = "SOFTFLOAT_PUBLIC "
    internal = "static inline SOFTFLOAT_WHERE "
    library = ""

    def type(self, fmt: Format, lanes: int = 1) -> str:
        return f"softfloat_v{lanes}{fmt}" if lanes > 1 else fmt.spelling.c

    def declared(self, name: str, target: Format, variable: str, source: Format) -> str:
        return f"{self.type(target)} {name}; memcpy(&{name}, &{variable}, sizeof {name});"

    def lane(self, vector: str, lane: int) -> str:
        return f"{vector}.lane[{lane}]"

    def prelude(self, shapes: Shapes, switches: Sequence[Switch]) -> Iterator[str]:
        yield _PORTABILITY
        if switches:
            yield "#ifndef __CUDACC_RTC__\n#include <math.h>\n#include <stdbool.h>\n#endif"
        yield from (f"{self.public}bool {switch.question}(void);" for switch in switches)
        for fmt, lanes in dict.fromkeys(shape for shape in shapes if shape[1] > 1):
            name = self.type(fmt, lanes)
            typedef = f"typedef struct {{ {self.type(fmt)} lane[{lanes}]; }} {name};"
            yield f"#ifndef {name.upper()}\n#define {name.upper()}\n{typedef}\n#endif"


def _carrier(fmt: Format) -> Format:
    """Returns the integer format in which a graph reads or writes this format."""
    return UNSIGNED_OF_WIDTH[fmt.bits] if isinstance(fmt, Float) else fmt
