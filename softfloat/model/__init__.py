"""Defines the functions, their typed operations, and the models that compute them.

A model is an operation with its rules. Every float result comes from `kernels/rounding.py`, which
takes an unrounded number to any format in any mode. To jam is to shift and keep a sticky bit, and
the tail is the bits below the guard bit. A format's carrier is the float that is as wide as the
word in which it is computed.

The maths library's programs are staged. A quick form in doubles serves all but about 1 case in
2,000, and a general form in integers serves the others and every emitted body. A boundary is a
float or the midpoint of two. A case is unsure if the general form is within its error bound of a
boundary, and then goes to the reference. Exact and halfway results are told by integer arithmetic,
as is the side of a boundary for cbrt, rsqrt and hypot. For the others in f64 or with two operands,
counting the bits that each step can lose gives these bounds on the general form's relative error:

- atan2 and atan2pi have 2**-176 in f64, 2**-96 in f32, and 2**-54 in 16 bits.
- pow, pown, powr and rootn have 2**-109 in f64, 2**-87 in f32, and 2**-45 in 16 bits.
- In f64, exp, exp10, expm1, sinh, cosh and erfc have 2**-112, and tgamma has 2**-109. lgamma has
  2**-92, unless its terms cancel by 24 bits or more. All others have 2**-118.
"""
