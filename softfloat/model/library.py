"""Holds the rows of the maths library, whose results are correctly rounded real values."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from softfloat.model.rows import Function, Names, Output
from softfloat.spec.formats import FLOATS, I32
from softfloat.spec.profiles import ROUNDINGS

if TYPE_CHECKING:
    from softfloat.kernels.library.kernel import Kernel

_NAMES = """exp exp2 exp10 expm1 log log2 log10 log1p pow powr pown rootn cbrt rsqrt hypot
sin cos tan sincos sinpi cospi tanpi asin acos atan atan2 asinpi acospi atanpi atan2pi
sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma lgamma_r"""
_WITH_AN_INTEGER = ("pown", "rootn")
_WITH_TWO_OPERANDS = ("pow", "powr", "hypot", "atan2", "atan2pi", *_WITH_AN_INTEGER)
_MORE_OUTPUTS = {"sincos": (Output("cosine"),), "lgamma_r": (Output("sign", I32),)}
_KERNELS, _REFERENCES = "softfloat.kernels.library.table", "softfloat.reference.library"


@dataclass(frozen=True)
class _Deferred:
    """Stands for `module.finder(name)`. Most runs need no such module, and so do not import it."""

    module: str
    finder: str
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return getattr(import_module(self.module), self.finder)(self.name)(*arguments)


def library_kernel(name: str) -> Kernel:
    """Returns a function's kernel itself, which imports the library."""
    found: Kernel = import_module(_KERNELS).kernel(name)
    return found


def measuring_kernel(name: str) -> _Deferred:
    """Returns the kernel that also gives a function's offsets."""
    return _Deferred(_KERNELS, "measuring_kernel", name)


LIBRARY_ROWS = tuple(
    Function(
        name,
        2 if name in _WITH_TWO_OPERANDS else 1,
        FLOATS,
        _Deferred(_REFERENCES, "formula", name),
        _Deferred(_REFERENCES, "reference", name),
        _Deferred(_KERNELS, "kernel", name),
        "library",
        Names(name, name),
        roundings=ROUNDINGS,
        second_operand=I32 if name in _WITH_AN_INTEGER else None,
        more_outputs=_MORE_OUTPUTS.get(name, ()),
    )
    for name in _NAMES.split()
)
