"""What each exact operation must give, in SMT-LIB's own floating point and wide integers.

Bitwuzla has only IEEE's interchange formats. bf16 and e5m2 are the upper halves of two of them, so
their results are stated as that format's, rounded to odd, and then rounded again as integers.
"""

from softfloat.codegen.printers.smt import MODES, constant
from softfloat.spec.formats import Float, Integer

# Exponent bits and precision. Each sort is exact for the results of the one before, or far wider.
SORTS = [(5, 11), (8, 24), (11, 53), (15, 113)]
WHOLE = {
    "add_sat": "(bvadd {a} {b})",
    "sub_sat": "(bvsub {a} {b})",
    "mad_sat": "(bvadd (bvmul {a} {b}) {c})",
    "convert_sat": "{a}",
}
ROUNDED = {
    "add": "(fp.add {mode} {a} {b})",
    "sub": "(fp.sub {mode} {a} {b})",
    "mul": "(fp.mul {mode} {a} {b})",
    "div": "(fp.div {mode} {a} {b})",
    "sqrt": "(fp.sqrt {mode} {a})",
    "fma": "(fp.fma {mode} {a} {b} {c})",
}
# SMT-LIB's fp.min leaves the two zeros open.
EXTREME = "(ite (or (fp.isNaN {b}) (fp.%s {a} {b}) (and (fp.eq {a} {b}) (fp.is%s {a}))) {a} {b})"
CHOSEN = {"fmin": EXTREME % ("lt", "Negative"), "fmax": EXTREME % ("gt", "Positive")}
# The relation, and whether a quiet NaN is invalid.
COMPARED = {
    "eq": ("fp.eq", False),
    "lt": ("fp.lt", True),
    "le": ("fp.leq", True),
    "eq_signaling": ("fp.eq", True),
    "lt_quiet": ("fp.lt", False),
    "le_quiet": ("fp.leq", False),
}


def sort_of(fmt):
    return next((sort for sort in SORTS if sort[0] == fmt.bits - fmt.precision), None)


def to(sort):
    return f"(_ to_fp {sort[0]} {sort[1]})"


def as_float(bits, fmt, sort=None):
    own = sort_of(fmt)
    padding = sum(own) - fmt.bits
    term = (
        f"({to(own)} (concat {bits} {constant(0, padding)}))" if padding else f"({to(own)} {bits})"
    )
    return term if sort in (None, own) else f"({to(sort)} RNE {term})"


def ones(sort, exponent, count):
    """The number whose significand is that many ones."""
    field = exponent + (1 << sort[0] - 1) - 1
    pattern = field << sort[1] - 1 | (1 << count - 1) - 1 << sort[1] - count
    return f"({to(sort)} {constant(pattern, sum(sort))})"


def either(terms):
    return f"(or false {' '.join(terms)})"


class Statement:
    """`holds` is a formula of the ports that `smt.script` names, given the `preamble`."""

    def __init__(self, model):
        self.model, self.rounding = model, model.rules.rounding
        self.operand, self.result = model.operation.operand, model.operation.result
        self.name = model.operation.function.name
        self.inputs = [port.name for port in model.signature.inputs]
        self.preamble = ""
        self.flags = dict.fromkeys(
            ["invalid", "infinite", "overflow", "underflow", "inexact"], "false"
        )
        if isinstance(self.operand, Integer) and isinstance(self.result, Integer):
            self.holds = self._of_integers()
        elif self.name in COMPARED:
            self.holds = self._compared()
        elif isinstance(self.result, Integer):
            self.holds = self._to_integer()
        else:
            self.holds = self._to_float()
        if model.rules.flags:
            bits = " ".join(f"(ite {flag} #b1 #b0)" for flag in self.flags.values())
            self.holds = f"(and {self.holds} (= flags (concat #b000 {bits})))"

    @staticmethod
    def exists(operation):
        name, formats = operation.function.name, operation.signature.formats
        if not all(sort_of(fmt) for fmt in formats if isinstance(fmt, Float)):
            return False
        if name == "convert_sat":
            return isinstance(operation.result, Integer)
        return name in {*WHOLE, *ROUNDED, *CHOSEN, *COMPARED, "convert", "rint"}

    def _floats(self, sort=None):
        return {name: as_float(name, self.operand, sort) for name in self.inputs}

    def _any(self, predicate):
        return either(f"({predicate} {x})" for x in self._floats().values())

    def _signalling(self):
        quiet = self.operand.fraction_bits - 1
        return either(
            f"(and (fp.isNaN {x}) (= ((_ extract {quiet} {quiet}) {name}) #b0))"
            for name, x in self._floats().items()
        )

    def _clamped(self, number, bits):
        least, most = constant(self.result.min, bits), constant(self.result.max, bits)
        term = (
            f"(ite (bvslt {number} {least}) {least} (ite (bvsgt {number} {most}) {most} {number}))"
        )
        return f"((_ extract {self.result.bits - 1} 0) {term})"

    def _of_integers(self):
        bits = max(self.operand.bits * (2 if len(self.inputs) == 3 else 1), self.result.bits) + 2
        kind = "sign" if self.operand.signed else "zero"
        wide = {x: f"((_ {kind}_extend {bits - self.operand.bits}) {x})" for x in self.inputs}
        number = WHOLE[self.name].format(**wide)
        least, most = constant(self.result.min, bits), constant(self.result.max, bits)
        self.flags["invalid"] = f"(or (bvslt {number} {least}) (bvsgt {number} {most}))"
        return f"(= result {self._clamped(number, bits)})"

    def _compared(self):
        relation, is_signalling = COMPARED[self.name]
        self.flags["invalid"] = self._any("fp.isNaN") if is_signalling else self._signalling()
        return f"(= result (ite ({relation} {' '.join(self._floats().values())}) #x01 #x00))"

    def _integral(self, x, sort):
        if self.rounding in MODES:
            return f"(fp.roundToIntegral {MODES[self.rounding]} {x})"
        down, up = (f"(fp.roundToIntegral {mode} {x})" for mode in ("RTN", "RTP"))
        half = f"(fp.mul RNE {down} {ones(sort, -1, 1)})"
        return f"(ite (fp.eq {half} (fp.roundToIntegral RTZ {half})) {up} {down})"

    def _to_integer(self):
        """Without an FPU, a plain conversion saturates too, though its result is not judged."""
        fmt, sort = self.result, max(sort_of(self.operand), SORTS[1])
        x = self._floats(sort)["a"]
        self.preamble = (
            f"(define-fun whole () (_ FloatingPoint {sort[0]} {sort[1]}) {self._integral(x, sort)})"
        )
        bound = ones(sort, fmt.max.bit_length(), 1)
        high = f"(fp.geq whole {bound})"
        low = (
            f"(fp.lt whole (fp.neg {bound}))"
            if fmt.signed
            else f"(fp.lt whole (_ +zero {sort[0]} {sort[1]}))"
        )
        self.flags["invalid"] = f"(or (fp.isNaN whole) {low} {high})"
        term = f"((_ fp.to_{'s' if fmt.signed else 'u'}bv {fmt.bits}) RTZ whole)"
        for condition, number in [(high, fmt.max), (low, fmt.min), ("(fp.isNaN whole)", 0)]:
            term = f"(ite {condition} {constant(number, fmt.bits)} {term})"
        return f"(= result {term})"

    def _value(self, sort, mode):
        if self.name in ROUNDED or self.name in CHOSEN:
            return (ROUNDED | CHOSEN)[self.name].format(mode=mode, **self._floats(sort))
        if self.name == "rint":
            return self._integral(self._floats(sort)["a"], sort)
        if isinstance(self.operand, Float):
            return f"({to(sort)} {mode} {self._floats()['a']})"
        kind = "to_fp" if self.operand.signed else "to_fp_unsigned"
        return f"((_ {kind} {sort[0]} {sort[1]}) {mode} a)"

    def _inexact(self, sort):
        return f"(fp.lt {self._value(sort, 'RTN')} {self._value(sort, 'RTP')})"

    def _to_float(self):
        fmt, sort = self.result, sort_of(self.result)
        got, inexact = as_float("result", fmt), self._inexact(sort)
        nearest = self._value(sort, MODES.get(self.rounding, "RTZ"))
        if sum(sort) > fmt.bits:
            holds, inexact = self._upper_half(sort, nearest, inexact)
        elif self.rounding == "rto":
            ends = either(f"(= {got} {self._value(sort, mode)})" for mode in ("RTN", "RTP"))
            odd = f"(and {ends} (= ((_ extract 0 0) result) #b1))"
            holds = f"(ite {inexact} {odd} (= {got} {nearest}))"
        else:
            holds = f"(= {got} {nearest})"
        self._float_flags(SORTS[SORTS.index(sort) + 1], got, inexact)
        return f"(and {holds} (=> (fp.isNaN {got}) (= result {constant(fmt.quiet_nan, fmt.bits)})))"

    def _upper_half(self, sort, nearest, inexact):
        bits, half = sum(sort), self.result.bits
        cut = f"(ite {inexact} {self._value(sort, 'RTZ')} {nearest})"
        self.preamble = f"""
            (declare-const cut (_ BitVec {bits}))
            (assert (= ({to(sort)} cut) {cut}))
            (define-fun odd () (_ BitVec {bits}) (ite {inexact} (bvor cut {constant(1, bits)}) cut))
            (define-fun kept () (_ BitVec {half}) ((_ extract {bits - 1} {half}) odd))
            (define-fun rest () (_ BitVec {half}) ((_ extract {half - 1} 0) odd))
        """
        lost, tie = f"(distinct rest {constant(0, half)})", constant(1 << half - 1, half)
        negative, is_odd = f"(bvslt kept {constant(0, half)})", "(= ((_ extract 0 0) kept) #b1)"
        goes_up = {
            "rte": f"(or (bvugt rest {tie}) (and (= rest {tie}) {is_odd}))",
            "rna": f"(bvuge rest {tie})",
            "rtz": "false",
            "rtp": f"(and {lost} (not {negative}))",
            "rtn": f"(and {lost} {negative})",
            "rto": f"(and {lost} (not {is_odd}))",
        }[self.rounding]
        rounded = f"(ite {goes_up} (bvadd kept {constant(1, half)}) kept)"
        is_nan = f"(fp.isNaN {nearest})"
        holds = f"(ite {is_nan} (fp.isNaN {as_float('result', self.result)}) (= result {rounded}))"
        return holds, f"(and (not {is_nan}) {lost})"

    def _float_flags(self, wide, got, inexact):
        """Overflow and tininess are those of rounding with an unbounded exponent."""
        fmt, cut = self.result, self._value(wide, "RTZ")
        size, top, bottom = f"(fp.abs {cut})", fmt.bias, -fmt.bias
        away = {"rtp": f"(fp.isPositive {cut})", "rtn": f"(fp.isNegative {cut})"}
        if self.rounding in ("rte", "rna"):
            large = f"(fp.geq {size} {ones(wide, top, fmt.precision + 1)})"
            tiny = f"(fp.lt {size} {ones(wide, bottom, fmt.precision + 1)})"
        else:
            is_away, last = away.get(self.rounding, "false"), ones(wide, bottom, fmt.precision)
            most = f"(ite {is_away} {ones(wide, top, fmt.precision)} {ones(wide, top + 1, 1)})"
            large = f"(fp.geq {size} {most})"
            stays = f"(ite {self._inexact(wide)} (fp.lt {size} {last}) (fp.leq {size} {last}))"
            tiny = f"(ite {is_away} {stays} (fp.lt {size} {ones(wide, bottom + 1, 1)}))"
        self.flags["inexact"] = inexact
        self.flags["overflow"] = f"(and {inexact} {large})"
        self.flags["underflow"] = f"(and {inexact} {tiny})"
        if isinstance(self.operand, Float):
            x = self._floats()
            invalid = [self._signalling(), f"(and (fp.isNaN {got}) (not {self._any('fp.isNaN')}))"]
            if self.name == "fma":  # even beside a quiet NaN
                invalid += [
                    f"(and (fp.isZero {x[p]}) (fp.isInfinite {x[q]}))" for p, q in ("ab", "ba")
                ]
            if self.name == "div":
                finite = f"(or (fp.isNormal {x['a']}) (fp.isSubnormal {x['a']}))"
                self.flags["infinite"] = f"(and {finite} (fp.isZero {x['b']}))"
            self.flags["invalid"] = either(invalid)
