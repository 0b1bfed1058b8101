"""A SPIR-V module's instructions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from softfloat.errors import SoftfloatError

MAGIC = (0x07230203).to_bytes(4, "little")
_HEADER_WORDS = 5
_KERNEL_CAPABILITY = 6


class Opcode(IntEnum):
    STRING = 7
    EXTENSION = 10
    EXT_INST_IMPORT = 11
    EXT_INST = 12
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT = 43
    CONSTANT_COMPOSITE = 44
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_COMPOSITE = 51
    FUNCTION = 54
    FUNCTION_CALL = 57
    VARIABLE = 59
    LOAD = 61
    ACCESS_CHAIN = 65
    IN_BOUNDS_ACCESS_CHAIN = 66
    ARRAY_LENGTH = 68
    DECORATE = 71
    SAMPLED_IMAGE = 86
    EXECUTION_MODE_ID = 331


class Shader:
    def __init__(self, data: bytes, name: str) -> None:
        if len(data) % 4 or len(data) < 20 or data[:4] != MAGIC:
            raise SoftfloatError(f"{name} is not SPIR-V")
        self.name = name
        self._words: list[int] = np.frombuffer(data, "<u4").tolist()
        self.version = self._words[1] >> 16, (self._words[1] >> 8) & 0xFF
        self.by_op: defaultdict[int, list[list[int]]] = defaultdict(list)
        for op, operands in self.instructions():
            self.by_op[op].append(operands)

    def instructions(self) -> Iterator[tuple[int, list[int]]]:
        at = _HEADER_WORDS
        while at < len(self._words):
            length, op = divmod(self._words[at], 1 << 16)
            least = 3 if op in (Opcode.ENTRY_POINT, Opcode.EXECUTION_MODE, Opcode.DECORATE) else 1
            if length < least or at + length > len(self._words):
                raise SoftfloatError(f"{self.name} is damaged or truncated at byte {4 * at}")
            yield op, self._words[at + 1 : at + length]
            at += length

    @property
    def capabilities(self) -> set[int]:
        return {word for operands in self.by_op[Opcode.CAPABILITY] for word in operands}

    @property
    def extensions(self) -> set[str]:
        return set(map(string, self.by_op[Opcode.EXTENSION]))

    @property
    def is_for_opencl(self) -> bool:
        return _KERNEL_CAPABILITY in self.capabilities

    @property
    def entries(self) -> dict[str, int]:
        """Returns the id of each entry point's function, by the entry point's name."""
        return {string(operands[2:]): operands[1] for operands in self.by_op[Opcode.ENTRY_POINT]}

    def decorations(self, kind: int) -> dict[int, int]:
        return {d[0]: d[-1] for d in self.by_op[Opcode.DECORATE] if d[1] == kind}

    def imports(self, prefix: str) -> set[int]:
        imported = self.by_op[Opcode.EXT_INST_IMPORT]
        return {name for name, *text in imported if string(text).startswith(prefix)}

    def without_reflection(self) -> bytes:
        """Returns the module without clspv's notes, whose extension a driver may lack."""
        notes, words = self.imports("NonSemantic."), self._words[:_HEADER_WORDS]
        for op, operands in self.instructions():
            if not (
                (op == Opcode.EXTENSION and string(operands) == "SPV_KHR_non_semantic_info")
                or (op == Opcode.EXT_INST_IMPORT and operands[0] in notes)
                or (op == Opcode.EXT_INST and operands[2] in notes)
            ):
                words += [((len(operands) + 1) << 16) | op, *operands]
        return np.array(words, "<u4").tobytes()


def string(words: Sequence[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode(errors="replace")
