"""Takes a call of a public function to the core, by way of the operation's signature."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from softfloat import core
from softfloat.api.operands import (
    NUMBERS,
    as_operand,
    common_format,
    converter,
    holds,
    integer_converter,
    integer_format,
    is_untyped,
    numpy_name,
    storage_view,
    target_format,
)
from softfloat.api.overrides import hand_over, overriders, wrapped
from softfloat.errors import OperandTypeError, SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import FUNCTIONS, Function
from softfloat.spec.formats import I64, Format
from softfloat.spec.signature import Port

_EXACT = "ftz=False, fpu=None, profile='exact', dtype=None, out=None, where=True"
# A call's types and options lead straight to its ufunc, once the first such call has been checked.
# Each parameter list is compiled from this text, since *args would double a small call's time.
_SOURCE = """
def make(name):
    def function({parameters}):
        key = (name, {kinds}, {options})
        try:
            shortcut = shortcuts.get(key) if where is True else None
        except TypeError:
            shortcut = None
        if shortcut:
            return shortcut({operands}, out)
        return Call(name, {keywords}).first(key, ({operands},), out, where)
    return function
"""


def define(public_name: str, name: str, parameters: str, doc: str) -> Any:
    """Returns a new public function that computes the function `name` of the table.

    `parameters` is its parameter list: the operands, and then `out`, `where` and fields of `Call`.
    """
    row = FUNCTIONS[name]
    function = _maker(parameters, row.arity, row.conversion is not None)(name)
    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = doc
    return function


def exact(function: str, operands: str, doc: str, more: str = "") -> Any:
    """Defines a public function that gives the correctly rounded result by default."""
    parameters = f"{operands}, rounding='rte', flags=False, *{more}, {_EXACT}"
    doc += "\n\nWith `flags`, it also returns the IEEE exception flags of each case."
    return define(function, function, parameters, doc)


@cache
def _maker(parameters: str, arity: int, converts: bool) -> Any:
    """Compiles and returns a factory for public functions that have this parameter list."""
    names = [parameter.partition("=")[0] for parameter in parameters.split(", ")]
    operands = names[:arity]
    options = [option for option in names[arity:] if option not in ("*", "out", "where")]
    kinds = [f"type({x}), getattr({x}, 'dtype', None)" for x in operands]
    kinds.append("out is None or (type(out), getattr(out, 'dtype', None))")
    if converts:
        kinds += [f"type({x}) is int and {x} > {I64.max}" for x in operands]
    source = _SOURCE.format(
        parameters=parameters,
        kinds=", ".join(kinds),
        operands=", ".join(operands),
        options=", ".join([repr(" ".join(options)), *options]),
        keywords=", ".join(f"{option}={option}" for option in options),
    )
    scope = {"__name__": "softfloat", "shortcuts": core.shortcuts, "Call": Call}
    exec(compile(source, "<softfloat.calls>", "exec"), scope)
    return scope["make"]


@dataclass(frozen=True, eq=False)
class Call:
    """A function with its options, but not yet its types. To pandas and xarray it is a ufunc."""

    name: str
    profile: str = "exact"
    ftz: bool = False
    rounding: str | None = None
    flags: bool = False
    fpu: str | None = None
    saturate: bool = False
    dtype: Any = None
    to: Any = None
    numbers: tuple[tuple[int, Any], ...] = ()  # operands that are already given, by position

    signature = None  # NumPy's mark of an elementwise ufunc

    @property
    def __name__(self) -> str:
        # pandas would answer to a bare "add" or "remainder" with its own operator.
        return f"softfloat.{self.name}"

    @property
    def function(self) -> Function:
        return FUNCTIONS[f"{self.name}_sat" if self.saturate else self.name]

    @property
    def nin(self) -> int:
        return self.function.arity - len(self.numbers)

    @property
    def nout(self) -> int:
        return 1 + len(self.function.more_outputs) + bool(self.flags)

    def first(self, key: object, given: tuple[Any, ...], out: Any, where: Any) -> Any:
        """Makes the call, and leaves a shortcut if its types alone decide how."""
        is_plain = all(map(_is_plain, given)) and (out is None or type(out) is np.ndarray)
        if not is_plain or where is not True:
            return self(*given, out=out, where=where)
        run, rest = self._prepare(given, self._outs(out)), (None,) * (self.nout - 1)
        core.shortcuts[key] = (lambda *arrays: run(*arrays + rest)) if rest else run
        return run(*given, out, *rest)

    def __call__(self, *given: Any, out: Any = None, where: Any = True) -> Any:
        if self.numbers:
            whole = list(given)
            for position, number in self.numbers:
                whole.insert(position, number)
            return replace(self, numbers=())(*whole, out=out, where=where)
        outs = self._outs(out)
        if takers := overriders([*given, *outs, where]):
            return self._handed_over(takers, given, outs, where)
        operands = [as_operand(operand) for operand in given]
        run = self._prepare(operands, outs)
        arrays = [None if out is None else np.asarray(out) for out in outs]
        results = run(*operands, *(arrays if where is True else [None] * self.nout))
        results = results if self.nout > 1 else [results]
        if where is not True:
            results = _stored_where(where, results, arrays)
        return wrapped(self, given, outs, results)

    def _handed_over(
        self, takers: list[Any], given: tuple[Any, ...], outs: tuple[Any, ...], where: Any
    ) -> Any:
        keywords = {} if where is True else {"where": where}
        if any(out is not None for out in outs):
            keywords["out"] = outs
        # Python numbers stay here: a DataFrame would make arrays of them, and so give them a type.
        arrays = [x for x in given if type(x) not in NUMBERS]
        numbers = tuple((i, x) for i, x in enumerate(given) if arrays and type(x) in NUMBERS)
        return hand_over(takers, replace(self, numbers=numbers), arrays or given, **keywords)

    def _outs(self, out: Any) -> tuple[Any, ...]:
        outs = out if isinstance(out, tuple) else (out, *[None] * (self.nout - 1))
        if len(outs) != self.nout:
            raise SoftfloatError(f"out has {len(outs)} arrays, but the call gives {self.nout}")
        return outs

    def _prepare(self, operands: Sequence[Any], outs: Sequence[Any]) -> Callable[..., Any]:
        """Returns the function that computes this call for operands and outs of these types."""
        for option in ("profile", "rounding", "fpu"):
            if not isinstance(value := getattr(self, option), str | None):
                raise OperandTypeError(f"{option} must be a name, not {type(value).__name__}")
        for option in ("ftz", "flags", "saturate"):
            if not isinstance(value := getattr(self, option), Real | np.bool | None):
                raise OperandTypeError(f"{option} must be True or False, not {value!r}")
        types = self._types(operands)
        kinds = [getattr(x, "dtype", type(x)) for x in (*operands, *outs)]
        options = self.profile, self.ftz, self.rounding, self.fpu
        key = (self.function, self.flags, *options, *types, *kinds, *map(type, outs))
        if key not in core.shortcuts:
            model = Model.of(".".join([self.function.name, *map(str, types)]), *options)
            core.shortcuts[key] = _adapted(model, self.flags, operands, outs)
        return core.shortcuts[key]

    def _types(self, operands: Sequence[Any]) -> list[Format]:
        """Returns the formats that the operation's name gives, for these operands."""
        function, conversion = self.function, self.function.conversion
        operand = common_format(operands[:1] if function.second_operand else operands, self.dtype)
        if operand is None and conversion:  # any type that holds them gives the same result
            operand = integer_format(*operands)
        if operand is None:
            example = f"np.{numpy_name(function.operands[1])}"
            raise OperandTypeError(
                f"{self.name} of Python integers needs dtype=, such as {example}"
            )
        target = [self._among(conversion.targets, target_format(self.to))] if conversion else []
        return [*target, self._among(function.operands, operand)]

    def _among(self, allowed: Sequence[Format], fmt: Format) -> Format:
        if fmt not in allowed:
            choices = ", ".join(map(numpy_name, allowed))
            raise OperandTypeError(
                f"{self.function.name} does not take {numpy_name(fmt)}: choose from {choices}"
            )
        return fmt


def _adapted(
    model: Model, flags: bool, operands: Sequence[Any], outs: Sequence[Any]
) -> Callable[..., Any]:
    """Returns the model's ufunc, wrapped in the conversions that such operands and outs need."""
    program = model.with_flags(flags).program
    ufunc, signature = core.function(program), program.signature
    source, formats = model.operation.operand, signature.output_formats
    pairs = list(zip(operands, signature.input_formats, strict=True))
    steps = [(converter if fmt is source else integer_converter)(x, fmt) for x, fmt in pairs]
    steps += [_out_converter(out, port) for out, port in zip(outs, signature.outputs, strict=True)]
    if any(steps):
        ufunc = _converting(ufunc, steps)
    # Operands that come as bits give bits, so that installing ml_dtypes changes no such call.
    typed = [x.dtype for x, fmt in pairs if fmt is source and not is_untyped(x)]
    as_bits = bool(typed) and not any(storage_view(dtype, source) for dtype in typed)
    dtypes = [fmt.storage if as_bits and fmt is source else fmt.dtype for fmt in formats]
    is_native = dtypes == [fmt.storage for fmt in formats] and not any(steps[len(operands) :])
    return ufunc if is_native else _viewing(ufunc, dtypes)


def _is_plain(operand: Any) -> bool:
    """Tells whether the operand is a Python number, or a plain and typed NumPy array or scalar."""
    if type(operand) is np.ndarray or isinstance(operand, np.generic):
        return not is_untyped(operand)
    return type(operand) in NUMBERS


def _out_converter(out: Any, port: Port) -> Callable[[Any], Any] | None:
    """Checks an `out`, and returns the function that views it as the port's storage.

    It returns None if there is no `out`, or it needs no such view.
    """
    if out is None:
        return None
    if not (isinstance(out, np.ndarray) and holds(out.dtype, port.format)):
        found = out.dtype if isinstance(out, np.ndarray) else type(out).__name__
        wanted = f"an array of {port.format.dtype} for the {port.name}"
        raise OperandTypeError(f"out must be {wanted}, not {found}")
    return storage_view(out.dtype, port.format)


def _converting(ufunc: Callable[..., Any], steps: Sequence[Any]) -> Callable[..., Any]:
    """Wraps the ufunc so that each argument first goes through its step, if it has one."""
    needed = [(position, step) for position, step in enumerate(steps) if step]

    def call(*given: Any) -> Any:
        arrays = list(given)
        for position, step in needed:
            if arrays[position] is not None:  # under `where`, the core gets no `out`
                arrays[position] = step(arrays[position])
        return ufunc(*arrays)

    return call


def _viewing(ufunc: Callable[..., Any], dtypes: Sequence[np.dtype[Any]]) -> Callable[..., Any]:
    """Wraps the ufunc so that it returns ml_dtypes arrays in place of the core's bits."""

    def one(*arrays: Any) -> Any:
        result = ufunc(*arrays)
        return result.view(dtypes[0]) if arrays[-1] is None else arrays[-1]

    def several(*arrays: Any) -> Any:
        outputs = zip(ufunc(*arrays), arrays[-len(dtypes) :], dtypes, strict=True)
        return tuple([result.view(dtype) if out is None else out for result, out, dtype in outputs])

    return several if len(dtypes) > 1 else one


def _stored_where(where: Any, results: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    """Copies the results into the outs, or into new zeros, wherever `where` is true.

    Computing every case and copying some is faster than a vector loop over scattered ones.
    """
    where = np.asarray(where, None if hasattr(where, "dtype") else bool)
    if where.dtype != bool:
        raise OperandTypeError(f"where must be an array of bool, not {where.dtype}")
    given = [out for out in outs if out is not None]
    shape = np.broadcast_shapes(*(array.shape for array in (where, results[0], *given)))
    if any(np.may_share_memory(where, out) for out in given):
        where = where.copy()
    stored = []
    for result, out in zip(results, outs, strict=True):
        stored.append(np.zeros(shape, result.dtype) if out is None else out)
        np.copyto(stored[-1], result.view(stored[-1].dtype.newbyteorder("=")), where=where)
    return stored
