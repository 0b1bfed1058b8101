"""Prints a graph as a loop over x86-64 vectors, in the vector types of gcc and clang."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from softfloat.codegen import lowering
from softfloat.codegen.c_statements import OPERATORS, Printer
from softfloat.graph import Graph

# Beside {U} and {S}: {F} is the float vector, {I} the intrinsics' integer vector, {mm} their
# prefix, {w} the word size and {ps} the float suffix.
_SHARED = (
    OPERATORS
    | {
        "const": "({U}){{0}} + (uint{w}_t){value:#x}u",
        "not": "~{0}",
        "smin": "({U}){mm}_min_epi{w}(({I}){0}, ({I}){1})",
        "smax": "({U}){mm}_max_epi{w}(({I}){0}, ({I}){1})",
        "umin": "({U}){mm}_min_epu{w}(({I}){0}, ({I}){1})",
        "fmin": "({U}){mm}_min_{ps}(({F}){0}, ({F}){1})",
        "fmax": "({U}){mm}_max_{ps}(({F}){0}, ({F}){1})",
        "mulhalf": "({U}){mm}_mul_epu32(({I}){0}, ({I}){1})",
        "fadd": "({U})(({F}){0} + ({F}){1})",
        "fsub": "({U})(({F}){0} - ({F}){1})",
        "fmul": "({U})(({F}){0} * ({F}){1})",
        "fdiv": "({U})(({F}){0} / ({F}){1})",
        "fneg": "({U})-({F}){0}",
        "fma": "({U}){mm}_fmadd_{ps}(({F}){0}, ({F}){1}, ({F}){2})",
        "to_integer": "({U}){mm}_cvtt{ps}_epi{w}(({F}){0})",
        "mulhi": "({U}){mm}_unpackhi_epi64("
        "{mm}_unpacklo_epi32(EVEN({mm}, {I}, {0}, {1}), ODD({mm}, {I}, {0}, {1})), "
        "{mm}_unpackhi_epi32(EVEN({mm}, {I}, {0}, {1}), ODD({mm}, {I}, {0}, {1})))",
    }
    | {
        f"round_{rounding}": f"({{U}}){{round}}_{{ps}}(({{F}}){{0}}, {mode} | _MM_FROUND_NO_EXC)"
        for mode, rounding in enumerate(("rte", "rtn", "rtp", "rtz"))
    }
)

PRELUDE = """\
#include <immintrin.h>
#define EVEN(mm, I, x, y) mm##_mul_epu32((I)x, (I)y)
#define ODD(mm, I, x, y) EVEN(mm, I, mm##_srli_epi64((I)x, 32), mm##_srli_epi64((I)y, 32))
"""

_BY_HALVES = partial(lowering.multiply_high_by_halves, times=lambda a, b: a.word("mulhalf", a, b))


@dataclass(frozen=True)
class InstructionSet:
    name: str
    features: str
    bits: int
    templates: dict[str, str]
    lowerings: lowering.Lowerings
    lowerings_64: lowering.Lowerings

    def typedefs(self) -> str:
        return "".join(
            f"typedef {kind}{w}_t {kind}{w}_v __attribute__((vector_size({self.bits // 8})));\n"
            for kind in ("int", "uint")
            for w in (8, 16, 32, 64)
        )

    def step(self, graph: Graph) -> int:
        """How many cases one turn of the loop takes."""
        return self.bits // graph.word * _copies(graph)

    def loop(self, graph: Graph) -> list[str]:
        """Statements that compute out[i] from a[i], b[i] and c[i], for all i < count."""
        w, lanes, copies = graph.word, self.bits // graph.word, _copies(graph)
        graph = lowering.lower(graph, {**self.lowerings, **(self.lowerings_64 if w == 64 else {})})
        names = {
            "U": f"uint{w}_v",
            "S": f"int{w}_v",
            "M": f"__mmask{lanes}" if self.bits == 512 else f"uint{w}_v",
            "F": f"__m{self.bits}{'d' * (w == 64)}",
            "I": f"__m{self.bits}i",
            "mm": f"_mm{self.bits}",
            "round": "_mm512_roundscale" if self.bits == 512 else "_mm256_round",
            "ps": "pd" if w == 64 else "ps",
            "w": w,
        }
        printer = Printer(graph, self.templates, names, partial(self._load, graph), True, copies)
        stores = [
            self._store(graph, f"out + i + {copy * lanes}", printer.result(copy))
            for copy in range(printer.copies)
        ]
        header = f"for (size_t i = 0; i < count; i += {lanes * printer.copies}) {{"
        return [header, *("    " + line for line in printer.statements() + stores), "}"]

    def _load(self, graph: Graph, op: str, operand: int, copy: int) -> str:
        fmt, w, lanes = graph.operands[operand], graph.word, self.bits // graph.word
        vector = _read(f"{'abc'[operand]} + i + {copy * lanes}", lanes * fmt.bits)
        if op == "extend":
            single_bits = max(lanes * 32, 128)
            prefix = "_mm" if single_bits == 128 else f"_mm{single_bits}"
            vector = (
                f"{prefix}_cvtph_ps({vector})" if fmt.bits == 16 else f"(__m{single_bits}){vector}"
            )
            vector = f"_mm{self.bits}_cvtps_pd({vector})" if w == 64 else vector
        elif fmt.bits < w:
            sign = "i" if fmt.dtype.kind == "i" else "u"
            vector = f"_mm{self.bits}_cvtep{sign}{fmt.bits}_epi{w}({vector})"
        return f"(uint{w}_v){vector}"

    def _store(self, graph: Graph, address: str, value: str) -> str:
        w, size = graph.word, graph.result.bits // 8
        total = self.bits // w * size
        vector = f"(__m{self.bits}i){value}"
        if size * 8 < w and self.bits == 512:
            vector = f"_mm512_cvtepi{w}_epi{size * 8}({vector})"
        elif size * 8 < w:
            # Each half gathers its low bytes where they belong, and zeros elsewhere.
            picked = [lane + byte for lane in range(0, 16, w // 8) for byte in range(size)]
            halves = [picked + [-1] * 16, [-1] * len(picked) + picked + [-1] * 16]
            order = ", ".join(str(index) for half in halves for index in half[:16])
            vector = f"_mm256_shuffle_epi8({vector}, _mm256_setr_epi8({order}))"
            vector = f"_mm256_castsi256_si128({vector}) | _mm256_extracti128_si256({vector}, 1)"
        return f"{{ const __auto_type packed = {vector}; memcpy({address}, &packed, {total}); }}"


def _read(address: str, bits: int) -> str:
    if bits >= 128:
        prefix = "_mm" if bits == 128 else f"_mm{bits}"
        return f"{prefix}_loadu_si{bits}((const void *)({address}))"
    return f"({{ int64_t few = 0; memcpy(&few, {address}, {bits // 8}); _mm_cvtsi64_si128(few); }})"


def _copies(graph: Graph) -> int:
    """A division starts a long chain of dependent steps; a short graph is mostly loop overhead."""
    return 4 if len(graph.nodes) < 24 or any(node.op == "fdiv" for node in graph.nodes) else 1


AVX2 = InstructionSet(
    "avx2",
    "avx2,fma,f16c",
    256,
    _SHARED
    | {
        "eq": "({U})({0} == {1})",
        "slt": "({U})(({S}){0} < ({S}){1})",
        "ult": "({U})({0} < {1})",
        "flt": "({U})(({F}){0} < ({F}){1})",
        "fle": "({U})(({F}){0} <= ({F}){1})",
        "select": "{2} ^ (({1} ^ {2}) & {0})",
        "extend": "({U})_mm256_cvtph_ps(_mm_packus_epi32("
        "_mm256_castsi256_si128(({I}){0}), _mm256_extracti128_si256(({I}){0}, 1)))",
        "any": "_mm256_movemask_epi8(({I})({0}))",
    },
    {"clz": lowering.leading_zeros_by_float, "quotient": lambda x, y: x.word("fdiv", x, y)},
    {
        **lowering.MIN_MAX_BY_SELECT,
        "mulhi": _BY_HALVES,
        "to_integer": lowering.to_integer_by_halves,
    },
)
AVX512 = InstructionSet(
    "avx512",
    "avx2,fma,f16c,avx512f,avx512cd,avx512bw,avx512dq,avx512vl",
    512,
    _SHARED
    | {
        "eq": "_mm512_cmpeq_epi{w}_mask(({I}){0}, ({I}){1})",
        "slt": "_mm512_cmplt_epi{w}_mask(({I}){0}, ({I}){1})",
        "ult": "_mm512_cmplt_epu{w}_mask(({I}){0}, ({I}){1})",
        "flt": "_mm512_cmp_{ps}_mask(({F}){0}, ({F}){1}, _CMP_LT_OQ)",
        "fle": "_mm512_cmp_{ps}_mask(({F}){0}, ({F}){1}, _CMP_LE_OQ)",
        "select": "({U})_mm512_mask_blend_epi{w}({0}, ({I}){2}, ({I}){1})",
        "clz": "({U})_mm512_lzcnt_epi{w}(({I}){0})",
        "extend": "({U})_mm512_cvtph_ps(_mm512_cvtepi32_epi16(({I}){0}))",
        "reciprocal": "({U})_mm512_rcp14_{ps}(({F}){0})",
        "any": "{0}",
    },
    {"quotient": lowering.quotient_by_reciprocal},  # its divider is no wider than AVX2's
    {"mulhi": _BY_HALVES},
)
