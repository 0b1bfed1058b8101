"""Variants of a kernel's module, which show whether the kernel itself is at fault."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import count

from softfloat.codegen.ir.source import Source
from softfloat.devices.entry import Entry
from softfloat.devices.guards import MARGIN

ALARM = 3 - MARGIN  # the byte that is cleared, among the guard words before a buffer
_SIZES = {
    "_Z13get_global_idj": "_Z15get_global_sizej",
    "_Z12get_local_idj": "_Z14get_local_sizej",
    "_Z12get_group_idj": "_Z14get_num_groupsj",
    "_Z33__spirv_BuiltInGlobalInvocationIdi": "_Z25__spirv_BuiltInGlobalSizei",
    "_Z32__spirv_BuiltInLocalInvocationIdi": "_Z28__spirv_BuiltInWorkgroupSizei",
    "_Z26__spirv_BuiltInWorkgroupIdi": "_Z28__spirv_BuiltInNumWorkgroupsi",
}
_KNOWS_THE_ORDER = re.compile(
    r"^declare .*(linear_id|sub_?group|group_(scan|broadcast)|Index)", re.M
)
_LOCAL_ACCESS = re.compile(
    r"^(  (?:store|\S+ = load) .*, ptr addrspace\(3\) )(%[-\w.$]+)(, align.*)", re.M
)
_ALARM = f"""
define internal spir_func void @softfloat.require(i1 %holds, ptr addrspace(1) %buffer) {{
  br i1 %holds, label %done, label %alarm
alarm:
  %at = getelementptr i8, ptr addrspace(1) %buffer, i32 {ALARM}
  store volatile i8 0, ptr addrspace(1) %at
  br label %done
done:
  ret void
}}
"""


def mirrored(text: str) -> str:
    """The module with each work-item's ids counted from the far end of the range."""
    if _KNOWS_THE_ORDER.search(text):
        return text
    for query, size in _SIZES.items():
        declared = re.search(
            rf"^declare .*?(spir_func )?(?:noundef )?(i32|i64) @{query}\(", text, re.M
        )
        if not declared:
            continue
        head, kind = f"{declared[1] or ''}{declared[2]}", declared[2]
        text = re.sub(rf"(\bcall .*)@{query}\(", rf"\1@mirrored.{query}(", text)
        if f"@{size}(" not in text:
            text += f"\ndeclare {head} @{size}(i32)"
        text += f"""
define internal {head} @mirrored.{query}(i32 %dimension) {{
  %id = call {head} @{query}(i32 %dimension)
  %size = call {head} @{size}(i32 %dimension)
  %last = sub {kind} %size, 1
  %mirrored = sub {kind} %last, %id
  ret {kind} %mirrored
}}
"""
    return text


def with_local_bounds(kernel: Source, sizes: Mapping[int, int]) -> Source | None:
    """The entry's own loads and stores of local memory raise the alarm if they miss it.

    `sizes` are those of the local arguments, by position. None if there is nothing to check.
    """
    entry = Entry(kernel)
    arguments = [str(argument).split() for argument in entry.function.arguments]
    buffer = next((words[-1] for words in arguments if words[1] == "addrspace(1)"), None)
    pieces = {arguments[position][-1]: size for position, size in sizes.items()}
    pieces |= entry.local_arrays()
    body, numbers = str(entry.function), count()
    if not (buffer and pieces and _LOCAL_ACCESS.search(body)):
        return None

    def checked(access: re.Match[str]) -> str:
        own, pointer = f"%checked{next(numbers)}", "ptr addrspace(3)"
        lines, inside = [f"{own}.at = ptrtoint {pointer} {access[2]} to i64"], "false"
        for i, (start, size) in enumerate(pieces.items()):
            lines += [
                f"{own}.start{i} = ptrtoint {pointer} {start} to i64",
                f"{own}.offset{i} = sub i64 {own}.at, {own}.start{i}",
                f"{own}.in{i} = icmp ult i64 {own}.offset{i}, {size}",
                f"{own}.any{i} = or i1 {inside}, {own}.in{i}",
            ]
            inside = f"{own}.any{i}"
        lines += [
            f"call spir_func void @softfloat.require(i1 {inside}, ptr addrspace(1) {buffer})",
            f"{own} = select i1 {inside}, {pointer} {access[2]}, {pointer} {next(iter(pieces))}",
        ]
        return "\n".join([*lines, f"{access[1]}{own}{access[3]}"])

    text = str(entry.module)
    start = text.index(entry.heading)
    end = text.index("\n}\n", start)
    text = text[:start] + _LOCAL_ACCESS.sub(checked, text[start:end]) + text[end:] + _ALARM
    return kernel.with_ir(text.replace("clang version", "clang"))  # it is in llvmlite's dialect now
