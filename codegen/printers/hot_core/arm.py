"""Adds NEON's instructions to the portable vector loops."""

from __future__ import annotations

from softfloat.codegen.printers.hot_core.loops import FUSED_OPS, Vectors
from softfloat.graph import Op

# The ROUND macros are numbered in the order of INTEGRAL_ROUNDINGS.
_PRELUDE = "#include <arm_neon.h>\n" + "".join(
    f"#define ROUND{mode}(suffix, x) vrnd{letter}q_##suffix(x)\n"
    for mode, letter in enumerate(("n", "m", "p", ""))
)
_FUSED = "({U})vfmaq_f{w}(({NF}){2}, ({NF}){0}, ({NF}){1})"


class Neon(Vectors):
    bits = 128
    any_lane = "vmaxvq_u32((uint32x4_t)({0}))"

    @property
    def prelude(self) -> str:  # type: ignore[override]
        return _PRELUDE + super().prelude

    def names(self, w: int) -> dict[str, object]:
        shape = f"{w}x{self.bits // w}_t"
        return super().names(w) | {"NU": f"uint{shape}", "NS": f"int{shape}", "NF": f"float{shape}"}

    def templates(self, w: int) -> dict[Op, str]:
        templates = super().templates(w) | {
            Op.SELECT: "({U})vbslq_u{w}(({NU}){0}, ({NU}){1}, ({NU}){2})",
            **dict.fromkeys(FUSED_OPS, _FUSED),
            Op.FSQRT: "({U})vsqrtq_f{w}(({NF}){0})",
            Op.FROUND: "({U})ROUND{value}(f{w}, ({NF}){0})",
        }
        if w == 64:
            halves = "({U})vmull_u32(vmovn_u64(({NU}){0}), vmovn_u64(({NU}){1}))"
            return templates | {Op.MUL_HALVES: halves}
        return templates | {
            Op.CLZ: "({U})vclzq_u{w}(({NU}){0})",
            Op.SMIN: "({U})vminq_s{w}(({NS}){0}, ({NS}){1})",
            Op.SMAX: "({U})vmaxq_s{w}(({NS}){0}, ({NS}){1})",
            Op.UMIN: "({U})vminq_u{w}(({NU}){0}, ({NU}){1})",
            Op.MUL_HIGH: "({U})vuzp2q_u{w}("
            "({NU})vmull_u{w}(vget_low_u{w}(({NU}){0}), vget_low_u{w}(({NU}){1})), "
            "({NU})vmull_high_u{w}(({NU}){0}, ({NU}){1}))",
        }
