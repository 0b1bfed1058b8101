"""Draws a random kernel's inputs, at the edges of the tests that a trusted rewrite makes.

Such a test asks that a value be zero or at least some power of two. A work-item that fails one is
computed in integers, which proves nothing. So most work-items get only a few nasty values, in
neighbouring slots, from which the kernels tend to take the operands of one operation.
"""

from functools import cache

import numpy as np

from softfloat.model.operations import Operation
from softfloat.spec.formats import F16, F32, F64
from softfloat.vectors.stream import Stream

SLOTS = 8  # the inputs of each type that a work-item has
WARP = 32  # a GPU takes a fallback for this many work-items at once
_HIGHEST_BOUND = {F16: -1, F32: -36, F64: -455}  # a little above any test's


class Values:
    """Draws columns of floats of one format. Each recipe returns the operands of one hard case."""

    def __init__(self, random, fmt, count):
        self.random, self.fmt, self.count = random, fmt, count
        self.least = 1 - fmt.bias

    def between(self, low, high):
        return self.random.integers(low, high, self.count, endpoint=True)

    def mixed(self, *columns):
        """Takes each value from one of the columns, which may also be single numbers."""
        return np.choose(self.between(0, len(columns) - 1), columns)

    def floats(self, patterns):
        return np.asarray(patterns).astype(self.fmt.bits_dtype).view(self.fmt.storage)

    def signed(self, x):
        return self.mixed(x, -x)

    def nudged(self, x):
        """Moves some of the values by a few ULPs."""
        steps = self.mixed(0, self.between(-1, 1), self.between(-4, 4)).astype(self.fmt.bits_dtype)
        return self.floats(x.view(self.fmt.bits_dtype) + steps)

    def at(self, exponents):
        """Returns values in those binades, many of them at or next to a power of two."""
        top = self.fmt.min_normal - 1
        anything, one_bit = self.between(0, top), 1 << self.between(0, self.fmt.fraction_bits - 1)
        fraction = self.mixed(0, 1, 1, 3, top, top - 1, one_bit | 1, anything | 1, anything)
        significand = self.floats(self.fmt.one | fraction)
        return self.signed(np.ldexp(significand, exponents.astype(np.int32)))

    def edge_exponents(self):
        """Returns the exponents of all bounds, and most often those for a term and for a factor."""
        digits, near = self.fmt.fraction_bits, self.between(-3, 1)
        anywhere = self.between(self.least - digits, _HIGHEST_BOUND[self.fmt])
        bounds = self.least, self.least + digits, self.least // 2 + digits, self.least // 2
        return self.mixed(anywhere, anywhere, *(bound + near for bound in bounds))

    def everyday(self):
        return self.signed(np.exp2(self.random.uniform(-4, 4, self.count)).astype(self.fmt.storage))

    def neutral(self):
        """Returns zeros and ones, through which a tiny value reaches an output."""
        return self.signed(self.mixed(0, 0, 1).astype(self.fmt.storage))

    def edge(self):
        return [self.at(self.edge_exponents())]

    def two_edges(self):
        return self.edge() + self.edge()

    def special(self):
        fmt = self.fmt
        payload = self.between(1, fmt.min_normal // 2 - 1)
        nans = fmt.quiet_nan, fmt.quiet_nan | payload, fmt.infinity | payload
        subnormals = 1, payload, fmt.min_normal - 1
        patterns = self.mixed(0, fmt.infinity, fmt.max_finite, *nans, *subnormals)
        return [self.signed(self.floats(patterns))]

    def two_specials(self):
        return self.special() + self.special()

    def any_size(self):
        return [self.at(self.between(self.least, self.fmt.bias)) for _ in range(2)]

    def hard_to_convert(self):
        """Returns values next to a half-integer, or to a limit of an integer or narrower float."""
        half = (self.between(-9, 9) / 2).astype(self.fmt.storage)
        limits = self.mixed(-149, -126, -24, -14, 16, 23, 31, 32, 52, 63, 128)
        return [self.mixed(self.nudged(half), self.at(limits + self.between(-1, 0)))]

    def cancelling_pair(self):
        (x,) = self.edge()
        return [x, self.signed(self.nudged(x))]

    def cancelling_pairs(self):
        """Fills every slot with nearly the same magnitude, so that any two of them cancel."""
        (x,) = self.edge()
        return [self.signed(self.nudged(x)) for _ in range(SLOTS)]

    def exposed_product(self):
        """Returns factors whose product ends near the least normal, and an addend to cancel it."""
        total = self.least + 2 * self.fmt.fraction_bits + self.between(-5, 1)
        first = self.mixed(total // 2, self.edge_exponents(), self.between(-4, 4))
        x, y = self.at(first), self.at(total - first)
        return [x, y, self.mixed(-x * y, -x * y, self.signed(self.nudged(x * y)))]

    def result_at_a_limit(self):
        """Returns a pair whose product or quotient is next to underflow or to overflow."""
        limit = self.floats(self.mixed(1, *[self.fmt.min_normal] * 3, self.fmt.max_finite))
        halfway = np.frexp(limit)[1] // 2
        y = self.at(self.mixed(halfway, -halfway, self.between(-4, 4)))
        return [self.nudged(self.mixed(limit / y, limit * y)), y]

    def hard_to_round(self):
        """Returns cases of the test vectors, for the operations that a rewrite builds or mends."""
        function = self.random.choice(["fma", "fma", "div", "sqrt"])
        cases = _hard_cases(f"{function}.{self.fmt}")
        return list(self.floats(cases[:, self.between(0, cases.shape[1] - 1)]))

    def rows(self, is_nasty):
        """Returns SLOTS rows of values. The chosen columns each get one recipe's operands."""
        background = self.between(0, 3)
        rows = np.array([self._background(background) for _ in range(SLOTS)])
        chosen, first = self.between(0, len(_RECIPES) - 1), self.between(0, SLOTS - 1)
        for number, recipe in enumerate(_RECIPES):
            (columns,) = np.nonzero(is_nasty & (chosen == number))
            with np.errstate(all="ignore"):
                operands = recipe(Values(self.random, self.fmt, len(columns)))
            for offset, operand in enumerate(operands):
                rows[(first[columns] + offset) % SLOTS, columns] = operand
        return rows

    def _background(self, kinds):
        everyday, neutral = self.everyday(), self.neutral()
        return np.choose(kinds, [everyday, self.mixed(everyday, neutral), neutral, neutral])


_RECIPES = (
    *[Values.edge, Values.special, Values.cancelling_pair, Values.exposed_product] * 3,
    *[Values.cancelling_pairs, Values.result_at_a_limit, Values.hard_to_round] * 2,
    Values.two_edges,
    Values.two_specials,
    Values.any_size,
    Values.hard_to_convert,
)


@cache
def _hard_cases(operation):
    return np.array(Stream(Operation.parse(operation)).hard(4096))


def inputs(random, kinds, items):
    """Returns an array of bits for each float type, whose axes are the slot, work-item and lane.

    A work-item has nasty values in one lane of one type at most. Of every eight warps, one has
    none, and one has a single work-item with any.
    """
    warp, place = np.divmod(np.arange(items), WARP)
    is_calm = (warp % 8 == 0) | ((warp % 8 == 1) & (place != warp // 8 % WARP))
    nasty_kind = np.where(is_calm, -1, random.choice([0, *range(len(kinds))], items))
    arrays = {}
    for number, kind in enumerate(kinds):
        fmt, lanes = kind.format(signed=True), kind.lanes or 1
        is_nasty_lane = random.integers(lanes, size=(items, 1)) == np.arange(lanes)
        is_nasty = is_nasty_lane & (nasty_kind == number)[:, None]
        rows = Values(random, fmt, items * lanes).rows(is_nasty.ravel())
        arrays[kind] = rows.view(fmt.bits_dtype).reshape(SLOTS, items, lanes)
    return arrays
