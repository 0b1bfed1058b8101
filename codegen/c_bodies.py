"""Prints graphs as functions of OpenCL C or of portable C99."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from softfloat.codegen import lowering
from softfloat.codegen.c_statements import SCALAR, Printer
from softfloat.codegen.llvm_bodies import HW_FMA_SWITCH
from softfloat.codegen.mangling import opencl_pragmas, opencl_type, stdint_type
from softfloat.formats import F16, FORMATS, Float, Format
from softfloat.model import Model


class Language(ABC):
    has_clz: bool
    internal: str
    hardware_fma: str

    @abstractmethod
    def type(self, fmt: Format, lanes: int = 1) -> str: ...

    @abstractmethod
    def reinterpret(self, expression: str, source: Format, target: Format) -> str: ...

    @abstractmethod
    def lane(self, vector: str, lane: int) -> str: ...

    @abstractmethod
    def join(self, vector_type: str, lanes: str) -> str: ...

    @abstractmethod
    def prelude(self, models: Iterable[Model], hw_fma_switch: bool) -> Iterator[str]: ...

    def scalar(self, model: Model, name: str, qualifier: str, hw_fma_switch: bool = False) -> str:
        extra = {} if self.has_clz else {"clz": lowering.leading_zeros_by_search}
        graph = lowering.for_device(model.program.graph(), extra)
        operand, result = model.operation.operand, model.operation.result
        names = {
            "U": self.type(_integer("u", graph.word)),
            "S": self.type(_integer("i", graph.word)),
            "M": "int",
        }

        def load(_op: str, position: int, _copy: int) -> str:
            return f"({names['U']}){self._cast('abc'[position], operand, _carrier(operand))}"

        printer = Printer(graph, SCALAR | {"clz": "clz({0})"}, names, load)
        returned = self._cast(
            f"({self.type(_carrier(result))}){printer.result()}", _carrier(result), result
        )
        switch = [f"if ({HW_FMA_SWITCH}()) return {self.hardware_fma}(a, b, c);"] * hw_fma_switch
        return self._function(
            model.scalar, name, qualifier, [*switch, *printer.statements(), f"return {returned};"]
        )

    def vector(self, model: Model, name: str, qualifier: str, scalar: str) -> str:
        operation = model.operation
        calls = ",".join(
            f"\n        {scalar}({', '.join(self.lane(x, lane) for x in 'abc'[: operation.arity])})"
            for lane in range(operation.lanes)
        )
        joined = self.join(self.type(operation.result, operation.lanes), calls)
        return self._function(model, name, qualifier, [f"return {joined};"])

    def _function(self, model: Model, name: str, qualifier: str, lines: list[str]) -> str:
        operation = model.operation
        operand, result = (
            self.type(fmt, operation.lanes) for fmt in (operation.operand, operation.result)
        )
        parameters = ", ".join(f"{operand} {x}" for x in "abc"[: operation.arity])
        body = "".join(f"    {line}\n" for line in lines)
        return f"/* {model} */\n{qualifier}{result} {name}({parameters}) {{\n{body}}}\n"

    def _cast(self, expression: str, source: Format, target: Format) -> str:
        same = self.type(source) == self.type(target)
        return expression if same else self.reinterpret(expression, source, target)


class OpenCL(Language):
    has_clz = True
    internal = "static "
    hardware_fma = "__builtin_fmaf"

    def type(self, fmt: Format, lanes: int = 1) -> str:
        return opencl_type(fmt, lanes)

    def reinterpret(self, expression: str, source: Format, target: Format) -> str:
        return f"as_{target.opencl}({expression})"

    def lane(self, vector: str, lane: int) -> str:
        return f"{vector}.s{lane:x}"

    def join(self, vector_type: str, lanes: str) -> str:
        return f"({vector_type})({lanes})"

    def prelude(self, models: Iterable[Model], hw_fma_switch: bool) -> Iterator[str]:
        yield from opencl_pragmas(model.operation.operand for model in models)
        yield from [f"bool {HW_FMA_SWITCH}(void);"] * hw_fma_switch


class PortableC(Language):
    """C has no half and no vectors: they are a uint16_t of bits, and a struct of lanes."""

    has_clz = False
    internal = "static inline "
    hardware_fma = "fmaf"

    def type(self, fmt: Format, lanes: int = 1) -> str:
        if lanes > 1:
            return f"softfloat_v{lanes}{fmt}"
        if isinstance(fmt, Float) and fmt is not F16:
            return fmt.opencl
        return stdint_type(fmt)

    def reinterpret(self, expression: str, source: Format, target: Format) -> str:
        return (
            f"((union {{ {self.type(source)} from; {self.type(target)} to; }}){{{expression}}}).to"
        )

    def lane(self, vector: str, lane: int) -> str:
        return f"{vector}.lane[{lane}]"

    def join(self, vector_type: str, lanes: str) -> str:
        return f"({vector_type}){{{{{lanes}}}}}"

    def prelude(self, models: Iterable[Model], hw_fma_switch: bool) -> Iterator[str]:
        yield "#include <stdint.h>"
        yield from ["#include <math.h>", f"_Bool {HW_FMA_SWITCH}(void);"] * hw_fma_switch
        operations = [model.operation for model in models if model.operation.lanes > 1]
        for fmt, lanes in dict.fromkeys(
            (f, o.lanes) for o in operations for f in (o.operand, o.result)
        ):
            name = self.type(fmt, lanes)
            typedef = f"typedef struct {{ {self.type(fmt)} lane[{lanes}]; }} {name};"
            yield f"#ifndef {name.upper()}\n#define {name.upper()}\n{typedef}\n#endif"


def _integer(sign: str, bits: int) -> Format:
    return FORMATS[f"{sign}{bits}"]


def _carrier(fmt: Format) -> Format:
    """The integer type that a graph reads or writes for this one."""
    return _integer("u", fmt.bits) if isinstance(fmt, Float) else fmt
