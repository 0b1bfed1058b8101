"""Gives the kernel of each function of the library."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from softfloat.graph import Word
from softfloat.kernels.library import (
    angles,
    circular,
    exponentials,
    integrals,
    logarithms,
    powers,
    roots,
)
from softfloat.kernels.library.kernel import Kernel

# An exponential turns its argument's absolute error into a relative one, and a double's exponent
# has 11 bits. So these functions lose that many bits more than the others do. lgamma also loses
# the bits that its terms may cancel.
_EXPONENTIAL, _POWER, _GAMMA = 14, 17, 34
# A quick form loses fewer. A step loses 2 bits, a result in range has an exponent of 8 bits at
# most, and lgamma is left to integers if more than 10 bits cancel.
_POWER_IN_FLOATS, _GAMMA_IN_FLOATS = 10, 16
_KERNELS = {
    "exp": Kernel((exponentials.exp,), lost_bits=_EXPONENTIAL),
    "exp2": Kernel((exponentials.exp2,)),
    "exp10": Kernel((exponentials.exp10,), lost_bits=_EXPONENTIAL),
    "expm1": Kernel((exponentials.expm1,), lost_bits=_EXPONENTIAL),
    "log": Kernel((logarithms.log,)),
    "log2": Kernel((logarithms.log2,)),
    "log10": Kernel((logarithms.log10,)),
    "log1p": Kernel((logarithms.log1p,)),
    "pow": Kernel((powers.pow,), 2, _POWER, _POWER_IN_FLOATS),
    "powr": Kernel((powers.powr,), 2, _POWER, _POWER_IN_FLOATS),
    "pown": Kernel((powers.pown,), 2, _POWER, _POWER_IN_FLOATS, has_integer_operand=True),
    "rootn": Kernel((powers.rootn,), 2, _POWER, _POWER_IN_FLOATS, has_integer_operand=True),
    "cbrt": Kernel((roots.cbrt,), is_algebraic=True),
    "rsqrt": Kernel((roots.rsqrt,), is_algebraic=True),
    "hypot": Kernel((roots.hypot,), 2, is_algebraic=True),
    "sin": Kernel((circular.sin,)),
    "cos": Kernel((circular.cos,)),
    "tan": Kernel((circular.tan,)),
    "sincos": Kernel((circular.sin, circular.cos)),
    "sinpi": Kernel((circular.sinpi,)),
    "cospi": Kernel((circular.cospi,)),
    "tanpi": Kernel((circular.tanpi,)),
    "asin": Kernel((angles.asin,)),
    "acos": Kernel((angles.acos,)),
    "atan": Kernel((angles.atan,)),
    "atan2": Kernel((angles.atan2,), 2, tries_again=True),
    "asinpi": Kernel((angles.asinpi,)),
    "acospi": Kernel((partial(angles.acos, in_half_turns=True),)),
    "atanpi": Kernel((angles.atanpi,)),
    "atan2pi": Kernel((partial(angles.atan2, in_half_turns=True),), 2, tries_again=True),
    "sinh": Kernel((exponentials.sinh,), lost_bits=_EXPONENTIAL),
    "cosh": Kernel((exponentials.cosh,), lost_bits=_EXPONENTIAL),
    "tanh": Kernel((exponentials.tanh,)),
    "asinh": Kernel((logarithms.asinh,)),
    "acosh": Kernel((logarithms.acosh,)),
    "atanh": Kernel((logarithms.atanh,)),
    "erf": Kernel((integrals.erf,)),
    "erfc": Kernel((integrals.erfc,), lost_bits=_EXPONENTIAL, lost_in_floats=_POWER_IN_FLOATS),
    "tgamma": Kernel((integrals.tgamma,), lost_bits=_POWER, lost_in_floats=_GAMMA_IN_FLOATS),
    "lgamma": Kernel((integrals.lgamma,), lost_bits=_GAMMA, lost_in_floats=_GAMMA_IN_FLOATS),
    "lgamma_r": Kernel(
        (integrals.lgamma,),
        lost_bits=_GAMMA,
        lost_in_floats=_GAMMA_IN_FLOATS,
        integer_output=integrals.sign_of_gamma,
    ),
}


def kernel(name: str) -> Kernel:
    return _KERNELS[name]


def measuring_kernel(name: str) -> Callable[..., list[Word]]:
    return _KERNELS[name].measured
