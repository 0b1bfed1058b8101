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
from softfloat.kernels.library.doubles import Double
from softfloat.kernels.library.evaluation import Definition, Evaluation, Remarks, any_of
from softfloat.kernels.library.forms import ON_HOST, QuickForm, on_devices
from softfloat.kernels.library.pairs import Pair
from softfloat.kernels.library.results import Rounded
from softfloat.kernels.library.wide import Wide
from softfloat.spec.formats import F32, F64, Float
from softfloat.spec.profiles import Rules

_MARGIN = 4  # bits by which a step is more accurate than the value must be
_LEAST_SURE = 8  # bits; with fewer, a quick form would be doubted too often to be of use
_SECOND_TRY = 184  # bits; the hardest cases that are known of atan2 need about 160
_FOR_TWO_SINGLES = 104  # bits, for two binary32 operands, whose hardest cases should need about 90


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel of the library. It gives its outputs, the flags, and then whether it is unsure."""

    definitions: tuple[Definition, ...]  # one for each output that is a float
    arity: int = 1
    lost_bits: int = 8  # by how much the value in integers may be less accurate than its steps
    lost_in_floats: int = 6  # the same for a quick form
    is_algebraic: bool = False  # if so, it finds its side of a boundary exactly
    has_integer_operand: bool = False
    tries_again: bool = False  # whether a binary64 value that is in doubt is computed more closely
    integer_output: Callable[[Fields], Word] | None = None

    def accuracy(self, fmt: Float) -> int:
        """Returns how many bits of each step in integers are right."""
        if self.is_algebraic:
            return fmt.precision + ON_HOST.sure_bits + _MARGIN + self.lost_bits
        if fmt is F32 and self.arity > 1:
            return _FOR_TWO_SINGLES
        return 126 if fmt is F64 else 62

    def may_be_unsure(self, fmt: Float) -> bool:
        """Tells whether some result may need the reference.

        None does if the kernel finds its side exactly, or if every input has been tried.
        """
        return not self.is_algebraic and (fmt is F64 or self.arity > 1)

    def device_forms(self, fmt: Float) -> list[QuickForm]:
        """Returns the quick forms that are accurate enough for this function, the best first."""
        forms = (
            form._replace(sure_bits=min(form.sure_bits, form.spare_bits(fmt) - self.lost_in_floats))
            for form in on_devices(fmt)
        )
        return [form for form in forms if form.sure_bits >= _LEAST_SURE]

    def quickly(self, rules: Rules[Float, Float], form: QuickForm, *patterns: Word) -> list[Word]:
        """Returns the outputs by a quick form alone, and then whether they are in doubt."""
        quick = [self.in_floats(rules, each, patterns, form) for each in self.definitions]
        outputs = [rounded.pattern for rounded, _ in quick]
        if self.integer_output:
            outputs.append(self.integer_output(*as_read(rules, *patterns)))
        doubts = [doubt for _, doubt in quick]
        if rules.operand in (F32, F64):  # a device's fabs may leave a NaN its sign
            floats = map(Real, patterns[: self.arity - self.has_integer_operand])
            doubts += [~(x >= x) for x in floats]
        return [*outputs, any_of(*doubts).as_word(32)]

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
        general = [self.in_integers(rules, each, patterns) for each in self.definitions]
        quick = [self.in_floats(rules, each, patterns, ON_HOST) for each in self.definitions]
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
        manner: QuickForm | int,
    ) -> tuple[Any, Remarks]:
        """Returns one output before any rounding: by a quick form, or to so many bits."""
        fmt, form = rules.result, manner if isinstance(manner, QuickForm) else None
        bits = form.word_bits(fmt) if form else word_for(rules)
        count = self.arity - self.has_integer_operand
        floats = [Fields(fmt, x.pattern.resized(bits)) for x in as_read(rules, *patterns[:count])]
        integers = [n.resized(bits, signed=True) for n in patterns[count:]]
        never = floats[0].pattern.decided(False)
        remarks = Remarks(never, never)
        if isinstance(manner, QuickForm):
            accuracy = fmt.precision + manner.sure_bits + _MARGIN
            convert: Callable[[Fields], Any] = partial(_in_form, manner)
        else:
            accuracy = manner
            convert = partial(Wide.of_operand, bits=max(64, 1 << accuracy.bit_length()))
        evaluation = Evaluation(rules, floats, convert, accuracy, form, remarks)
        return definition(evaluation, *floats, *integers), remarks

    def in_floats(
        self,
        rules: Rules[Float, Float],
        definition: Definition,
        patterns: Sequence[Word],
        form: QuickForm,
    ) -> tuple[Rounded, Bit]:
        """Returns one output by a quick form, and tells whether it is in doubt."""
        value, remarks = self.value(rules, definition, patterns, form)
        regular, is_close = results.of_doubles(rules, value, form.sure_bits)
        # On a device, an exponential that underflows should not send its whole warp to integers.
        anywhere, is_near = results.of_doubles(rules, value, form.sure_bits, form is not ON_HOST)
        special = results.of_special(rules, remarks)
        careful = select(remarks.is_special, special, anywhere), remarks.doubts(is_near)
        is_unusual = remarks.may_be_special
        is_unusual = remarks.is_special | remarks.is_unsure if is_unusual is None else is_unusual
        return _either(is_unusual | is_close, careful, (regular, regular.pattern.decided(False)))

    def in_integers(
        self, rules: Rules[Float, Float], definition: Definition, patterns: Sequence[Word]
    ) -> tuple[Rounded, Bit]:
        """Returns one output by the general form, and tells whether it is a guess."""

        def attempt(accuracy: int) -> tuple[tuple[Rounded, Bit], Remarks]:
            value, remarks = self.value(rules, definition, patterns, accuracy)
            return results.of_wide(rules, value, remarks, accuracy - self.lost_bits), remarks

        (regular, is_close), remarks = attempt(self.accuracy(rules.result))
        if self.tries_again and rules.result is F64:
            regular, is_close = _either(is_close, attempt(_SECOND_TRY)[0], (regular, is_close))
        special, is_special = results.of_special(rules, remarks), remarks.is_special
        if len(self.definitions) > 1:  # two branches would each repeat the steps that they share
            return select(is_special, special, regular), remarks.doubts(is_close)
        return branch(is_special, special, regular), remarks.doubts(is_close)


def _either(
    condition: Bit, rare: tuple[Rounded, Bit], usual: tuple[Rounded, Bit]
) -> tuple[Rounded, Bit]:
    """Branches between two results, each with its doubt."""
    sides = ((*rounded, doubt.as_word(rounded.pattern.bits)) for rounded, doubt in (rare, usual))
    *words, doubt = branch(condition, *sides)
    return Rounded(*words), doubt != 0


def _in_form(form: QuickForm, x: Fields) -> Double | Pair:
    if form.is_paired(x.format):
        return Pair(Real(x.pattern))
    return Double(Real.of_operand(x.pattern.resized(F64.bits), x.format), x.pattern.bits)
