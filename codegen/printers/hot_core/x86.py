"""Adds x86-64's instructions to the portable vector loops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from softfloat.codegen.printers.hot_core.loops import FUSED_OPS, Loop, Scalars, Vectors
from softfloat.graph import Graph, Node, Op, expansions
from softfloat.graph.lowering import chosen
from softfloat.graph.ranges import Bounds
from softfloat.spec.formats import Format

_PRELUDE = """\
#define EVEN(mm, I, x, y) mm##_mul_epu32((I)x, (I)y)
#define ODD(mm, I, x, y) EVEN(mm, I, mm##_srli_epi64((I)x, 32), mm##_srli_epi64((I)y, 32))
/* Around the intrinsic, gcc compares the mask with zero again. */
#define BLEND(mask, yes, no) ({ __typeof__(no + 0) blended; \\
    __asm__("vpblendvb %3, %2, %1, %0" : "=x"(blended) : "x"(no), "xm"(yes), "x"(mask)); blended; })
"""
_FUSED = "({U}){mm}_fmadd_{ps}(({F}){0}, ({F}){1}, ({F}){2})"
# The result is argument {0} if the first of each pair is less than the second.
_MIN_MAX_BY_COMPARISON = {Op.SMIN: ("{0}", "{1}"), Op.SMAX: ("{1}", "{0}")}
_MIN_MAX = {
    Op.SMIN: "({U}){mm}_min_epi{w}(({I}){0}, ({I}){1})",
    Op.SMAX: "({U}){mm}_max_epi{w}(({I}){0}, ({I}){1})",
    Op.UMIN: "({U}){mm}_min_epu{w}(({I}){0}, ({I}){1})",
}


class _X86(Vectors):
    """The base of x86-64's instruction sets.

    In a template, {mm} is the intrinsics' prefix, {ps} is their suffix for floats, and {I} is their
    integer vector type.
    """

    header = "immintrin.h"
    widest_min_max = 64

    @property
    def prelude(self) -> str:  # type: ignore[override]
        return f"#include <{self.header}>\n{_PRELUDE}{super().prelude}"

    def names(self, w: int) -> dict[str, object]:
        floats = {"F": f"__m{self.bits}d", "ps": "pd"} if w == 64 else {"F": f"__m{self.bits}"}
        return (
            super().names(w) | {"I": f"__m{self.bits}i", "mm": _mm(self.bits), "ps": "ps"} | floats
        )

    def templates(self, w: int) -> dict[Op, str]:
        templates = super().templates(w) | {
            Op.FMIN: "({U}){mm}_min_{ps}(({F}){0}, ({F}){1})",
            Op.FMAX: "({U}){mm}_max_{ps}(({F}){0}, ({F}){1})",
            Op.FSQRT: "({U}){mm}_sqrt_{ps}(({F}){0})",
            Op.FTOI: "({U}){mm}_cvtt{ps}_epi{w}(({F}){0})",
        }
        if w == 64:
            templates[Op.MUL_HALVES] = "({U})EVEN({mm}, {I}, {0}, {1})"
        elif w == 32:
            products = "EVEN({mm}, {I}, {0}, {1}), ODD({mm}, {I}, {0}, {1})"
            templates[Op.MUL_HIGH] = (
                "({U}){mm}_unpackhi_epi64("
                f"{{mm}}_unpacklo_epi32({products}), {{mm}}_unpackhi_epi32({products}))"
            )
        return templates

    def special(
        self, graph: Graph, known: list[Bounds], node: Node, copy: int, args: list[str]
    ) -> str | None:
        """Uses a narrower minimum or maximum instruction where the numbers are known to be small.

        For such numbers, taking each part of a lane by itself gives the same result.
        """
        w, small = self.widest_min_max, 1 << (self.widest_min_max - 1)
        is_wider = node.op in _MIN_MAX_BY_COMPARISON and node.bits >= w
        if is_wider and all(known[arg].within(-small, small - 1) for arg in node.args):
            return _MIN_MAX[node.op].format(*args, **self.names(node.bits) | {"w": w})
        return super().special(graph, known, node, copy, args)


# SSE2 shifts all lanes by one amount, and compares no more than 32 bits.
_SSE2_PRELUDE = """\
#define SIGN64(x) ((uint64_v)_mm_shuffle_epi32(_mm_srai_epi32((__m128i)(x), 31), 0xf5))
#define BOTH64(x) ((uint64_v)(x) & (uint64_v)_mm_shuffle_epi32((__m128i)(x), 0xb1))
#define BY(how, x, n) (__m128)_mm_##how((__m128i)(x), (__m128i)(n))
#define UPPER(n) _mm_srli_si128((__m128i)(n), 8)
#define SHIFT64(how, x, n) _mm_shuffle_ps(BY(how##_epi64, x, n), BY(how##_epi64, x, UPPER(n)), 0xe4)
#define PAIR32(how, x, n, lanes) \\
    _mm_shuffle_ps(BY(how, x, (uint64_v)(n) & 63), BY(how, x, (uint64_v)(n) >> 32), lanes)
#define SHIFT32(how, x, n) \\
    _mm_shuffle_ps(PAIR32(how##_epi32, x, n, 0x50), PAIR32(how##_epi32, x, UPPER(n), 0xfa), 0x88)
"""
_SSE2_SHIFTS = {Op.SHL: "sll", Op.LSHR: "srl"}


class Sse2(_X86):
    bits = 128
    header = "emmintrin.h"
    any_lane = "_mm_movemask_epi8(({I})({0}))"
    widest_min_max = 16

    @property
    def prelude(self) -> str:  # type: ignore[override]
        return super().prelude + Scalars.prelude + _SSE2_PRELUDE

    def templates(self, w: int) -> dict[Op, str]:
        templates = super().templates(w)
        if w == 64:
            del templates[Op.FTOI]
            templates[Op.EQ] = "BOTH64((uint32_v){0} == (uint32_v){1})"
            templates[Op.SLT] = "SIGN64(({0} & ~{1}) | (~({0} ^ {1}) & ({0} - {1})))"
            templates[Op.ULT] = "SIGN64((~{0} & {1}) | (~({0} ^ {1}) & ({0} - {1})))"
        for op, sides in _MIN_MAX_BY_COMPARISON.items():
            less = templates[Op.SLT].format(*sides, U="{U}", S="{S}")
            templates[op] = f"{{1}} ^ (({{0}} ^ {{1}}) & {less})"
        return templates

    def special(
        self, graph: Graph, known: list[Bounds], node: Node, copy: int, args: list[str]
    ) -> str | None:
        sides, w = [known[arg] for arg in node.args], graph.nodes[graph.roots[0]].bits
        if node.op in _SSE2_SHIFTS and w >= 32 and sides[1].least != sides[1].most:
            return f"(uint{w}_v)SHIFT{w}({_SSE2_SHIFTS[node.op]}, {args[0]}, {args[1]})"
        if node.op is Op.SLT and w == 64:
            (least, most), other = sides
            if Bounds(least - other.most, most - other.least).within(-(2**63), 2**63 - 1):
                return f"SIGN64({args[0]} - {args[1]})"
        return super().special(graph, known, node, copy, args)

    def loop(self, graph: Graph) -> Loop:
        """Returns a scalar loop if the graph divides or has words wider than the lanes.

        Scalars are quicker at both. Any other graph gets a vector loop.
        """
        target = self.target(graph)
        form = chosen(graph, target)
        if max(form.widths) > target.widest or any(node.op is Op.UDIV for node in form.nodes):
            return Scalars().loop(graph)
        return super().loop(graph)


class _Avx(_X86):
    def templates(self, w: int) -> dict[Op, str]:
        return super().templates(w) | dict.fromkeys(FUSED_OPS, _FUSED)

    def ops(self, w: int) -> set[Op]:
        return super().ops(w) | {Op.FEXTEND}

    def special(
        self, graph: Graph, known: list[Bounds], node: Node, copy: int, args: list[str]
    ) -> str | None:
        if node.op is not Op.FEXTEND:
            return super().special(graph, known, node, copy, args)
        source, bits, w = graph.nodes[node.args[0]], node.value, node.bits
        vector, lanes = f"({self.narrowed(args[0], w, bits)})", self.bits // w
        if source.op is Op.INPUT and graph.signature.inputs[source.value].format.bits == bits:
            vector = _read(self.address(source, copy), lanes * bits)  # loading again is quicker
        singles = f"{_mm(lanes * 32)}_cvtph_ps({vector})"
        singles = singles if bits == 16 else f"(__m{lanes * 32}){vector}"
        return f"(uint{w}_v)" + (f"_mm{self.bits}_cvtps_pd({singles})" if w == 64 else singles)

    def widened(self, address: str, fmt: Format, w: int) -> str:
        vector = _read(address, self.bits // w * fmt.bits)
        sign = "i" if fmt.is_signed_integer else "u"
        return vector if fmt.bits == w else f"_mm{self.bits}_cvtep{sign}{fmt.bits}_epi{w}({vector})"


class Avx2(_Avx):
    bits = 256
    widest_min_max = 32
    attribute = '__attribute__((target("avx2,fma,f16c"))) '
    any_lane = "_mm256_movemask_epi8(({I})({0}))"

    def templates(self, w: int) -> dict[Op, str]:
        rounded = "({U})_mm256_round_{ps}(({F}){0}, {value} | _MM_FROUND_NO_EXC)"
        templates = (super().templates(w) | _MIN_MAX) | {
            Op.FROUND: rounded,
            Op.SELECT: "BLEND({0}, {1}, {2})",
        }
        if w == 64:
            for op, (x, y) in _MIN_MAX_BY_COMPARISON.items():
                templates[op] = f"BLEND(({{S}}){x} < ({{S}}){y}, {{0}}, {{1}})"
            del templates[Op.UMIN]
        return templates

    def expansions(self, w: int) -> dict[Op, Callable[..., Any]]:
        wide = {Op.FTOI: expansions.to_integer_by_halves} if w == 64 else {}
        return super().expansions(w) | wide

    def narrowed(self, value: str, w: int, bits: int) -> str:
        if bits == w:
            return value
        # Each half gathers its low bytes where they belong, and zeros elsewhere.
        picked = [lane + byte for lane in range(0, 16, w // 8) for byte in range(bits // 8)]
        halves = [picked + [-1] * 16, [-1] * len(picked) + picked + [-1] * 16]
        order = ", ".join(str(index) for half in halves for index in half[:16])
        vector = f"_mm256_shuffle_epi8((__m256i){value}, _mm256_setr_epi8({order}))"
        return f"_mm256_castsi256_si128({vector}) | _mm256_extracti128_si256({vector}, 1)"


class Avx512(_Avx):
    bits = 512
    attribute = (
        '__attribute__((target("avx2,fma,f16c,avx512f,avx512cd,avx512bw,avx512dq,avx512vl"))) '
    )
    any_lane = "{0}"
    mask_type = "__mmask{lanes}"

    def templates(self, w: int) -> dict[Op, str]:
        templates = (super().templates(w) | _MIN_MAX) | {
            Op.EQ: "_mm512_cmpeq_epi{w}_mask(({I}){0}, ({I}){1})",
            Op.SLT: "_mm512_cmplt_epi{w}_mask(({I}){0}, ({I}){1})",
            Op.ULT: "_mm512_cmplt_epu{w}_mask(({I}){0}, ({I}){1})",
            Op.FLT: "_mm512_cmp_{ps}_mask(({F}){0}, ({F}){1}, _CMP_LT_OQ)",
            Op.FLE: "_mm512_cmp_{ps}_mask(({F}){0}, ({F}){1}, _CMP_LE_OQ)",
            Op.SELECT: "({U})_mm512_mask_blend_epi{w}({0}, ({I}){2}, ({I}){1})",
            Op.FROUND: "({U})_mm512_roundscale_{ps}(({F}){0}, {value} | _MM_FROUND_NO_EXC)",
            Op.FRECIPROCAL: "({U})_mm512_rcp14_{ps}(({F}){0})",
        }
        if w >= 32:
            templates[Op.CLZ] = "({U})_mm512_lzcnt_epi{w}(({I}){0})"
        return templates

    def expansions(self, w: int) -> dict[Op, Callable[..., Any]]:
        """Adds division by a reciprocal, since AVX-512's divider is no wider than AVX2's."""
        return super().expansions(w) | {Op.FQUOTIENT: expansions.quotient_by_reciprocal}

    def looked_up(self, index: str, w: int) -> str:
        if w < 64:
            return super().looked_up(index, w)
        halves = "_mm512_load_si512(table)", "_mm512_load_si512(table + 8)"
        return f"_mm512_permutex2var_epi64({halves[0]}, (__m512i){index}, {halves[1]})"

    def narrowed(self, value: str, w: int, bits: int) -> str:
        return value if bits == w else f"_mm512_cvtepi{w}_epi{bits}((__m512i){value})"


def _mm(bits: int) -> str:
    return "_mm" if bits == 128 else f"_mm{bits}"


def _read(address: str, bits: int) -> str:
    if bits >= 128:
        return f"{_mm(bits)}_loadu_si{bits}((const void *)({address}))"
    return f"({{ int64_t few = 0; memcpy(&few, {address}, {bits // 8}); _mm_cvtsi64_si128(few); }})"
