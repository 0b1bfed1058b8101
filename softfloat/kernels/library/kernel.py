"""Makes a function's kernel from its definition, in doubles and in integers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from softfloat.graph import Bit, Word, branch, prefer, select, shortcut
from softfloat.graph.reals import Real
from softfloat.kernels.floats import Fields, as_read, word_for
from softfloat.kernels.library import results
from softfloat.kernels.library.doubles import Double, Pair
from softfloat.kernels.library.evaluation import Definition, Evaluation, Remarks, any_of
from softfloat.kernels.library.results import SURE_IN_DOUBLES, Rounded
from softfloat.kernels.library.wide import Wide
from softfloat.spec.formats import F32, F64, Float
from softfloat.spec.profiles import Rules

_MARGIN = 4  # bits by which a step is more accurate than the value must be
_PAIRS_OF_SINGLES = 104  # the bits that two binary32 operands get: their hardest cases need 90


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel of the library. It gives its outputs, the flags, and then whether it is unsure."""

    definitions: tuple[Definition, ...]  # one for each output that is a float
    arity: int = 1
    lost_bits: int = 8  # by how much the value in integers may be less accurate than its steps
    is_algebraic: bool = False  # if so, it finds its side of a boundary exactly
    has_integer_operand: bool = False
    integer_output: Callable[[Fields], Word] | None = None

    def accuracy(self, fmt: Float) -> int:
        """Returns how many bits of each step in integers are right."""
        if self.is_algebraic:
            return fmt.precision + SURE_IN_DOUBLES + _MARGIN + self.lost_bits
        if fmt is F32 and self.arity > 1:
            return _PAIRS_OF_SINGLES
        return 126 if fmt is F64 else 62

    def sure_bits(self, fmt: Float) -> int:
        """Returns the n for which the value in integers has a relative error below 2**-n."""
        return self.accuracy(fmt) - self.lost_bits

    def may_be_unsure(self, fmt: Float) -> bool:
        """Tells whether some result may need the reference. If not, every input has been tried."""
        return not self.is_algebraic and (fmt is F64 or self.arity > 1)

    def __call__(self, rules: Rules[Float, Float], *patterns: Word) -> list[Word]:
        outputs, flags, _, is_unsure = self._traced(rules, patterns)
        return [*outputs, flags, is_unsure]

    def measured(self, rules: Rules[Float, Float], *patterns: Word) -> list[Word]:
        """Returns the outputs, the offset of each float among them, and whether it is unsure."""
        outputs, _, offsets, is_unsure = self._traced(rules, patterns)
        return [*outputs, *offsets, is_unsure]

    def _traced(
        self, rules: Rules[Float, Float], patterns: Sequence[Word]
    ) -> tuple[list[Word], Word, list[Word], Word]:
        general, quick = (
            [self._rounded(rules, each, patterns, in_doubles) for each in self.definitions]
            for in_doubles in (False, True)
        )
        is_doubtful, bits = any_of(*(doubt for _, doubt in quick)), word_for(rules)
        is_unsure = any_of(*(doubt for _, doubt in general)) & self.may_be_unsure(rules.result)
        in_integers = (*(x for rounded, _ in general for x in rounded), is_unsure.as_word(bits))
        in_doubles = [x.resized(bits) for rounded, _ in quick for x in rounded]
        preferred = shortcut(is_doubtful, in_integers, (*in_doubles, in_doubles[0].constant(0)))
        *words, unsure = prefer(preferred, in_integers)
        outputs, flags, offsets = words[0::3], words[1::3], words[2::3]
        if self.integer_output:
            outputs.append(self.integer_output(*as_read(rules, *patterns)))
        return outputs, flags[0] | flags[-1], offsets, unsure

    def value(
        self,
        rules: Rules[Float, Float],
        definition: Definition,
        patterns: Sequence[Word],
        in_doubles: bool,
    ) -> tuple[Any, Remarks]:
        """Traces one output in one kind of number, and returns it before any rounding."""
        fmt, bits = rules.result, 64 if in_doubles else word_for(rules)
        count = self.arity - self.has_integer_operand
        floats = [Fields(fmt, x.pattern.resized(bits)) for x in as_read(rules, *patterns[:count])]
        integers = [n.resized(bits, signed=True) for n in patterns[count:]]
        never = floats[0].pattern.constant(0) != 0
        remarks = Remarks(never, never)
        if in_doubles:
            accuracy = fmt.precision + SURE_IN_DOUBLES + _MARGIN
            convert: Callable[[Fields], Any] = _in_doubles
        else:
            accuracy = self.accuracy(fmt)
            convert = partial(Wide.of_operand, bits=64 if accuracy < 64 else 128)
        evaluation = Evaluation(rules, floats, convert, accuracy, in_doubles, remarks)
        return definition(evaluation, *floats, *integers), remarks

    def _rounded(
        self,
        rules: Rules[Float, Float],
        definition: Definition,
        patterns: Sequence[Word],
        in_doubles: bool,
    ) -> tuple[Rounded, Bit]:
        """Returns one output, rounded, and tells whether it is in doubt."""
        value, remarks = self.value(rules, definition, patterns, in_doubles)
        sure_bits = self.sure_bits(rules.result)
        if in_doubles:
            regular, is_close = results.of_doubles(rules, value)
        else:
            regular, is_close = results.of_wide(rules, value, remarks, sure_bits)
        special, is_special = results.of_special(rules, remarks), remarks.is_special
        is_doubtful = remarks.is_unsure | (is_close & ~is_special)
        if in_doubles and remarks.may_be_special is not None:
            careful = (*select(is_special, special, regular), is_doubtful.as_word(64))
            usual = (*regular, is_close.as_word(64))
            *words, doubt = branch(remarks.may_be_special, careful, usual)
            return Rounded(*words), doubt != 0
        if len(self.definitions) > 1 and not in_doubles:  # two branches would share no steps
            return select(is_special, special, regular), is_doubtful
        return branch(is_special, special, regular), is_doubtful


def _in_doubles(x: Fields) -> Double | Pair:
    return Pair(Real(x.pattern)) if x.format is F64 else Double(x.real())
