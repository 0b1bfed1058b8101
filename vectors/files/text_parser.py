"""Decides what each line of a text file is: a case, titles, or something to skip."""

from __future__ import annotations

from softfloat.errors import SoftfloatError
from softfloat.model.operations import Operation
from softfloat.spec.formats import FLOATS, Float
from softfloat.vectors.files.registers import unboxed
from softfloat.vectors.files.text_line import TextLine, is_short, value
from softfloat.vectors.files.titles import Layout, Naming

Values = list[int | None]  # in the order of the ports; None stands for unknown digits


class TextParser:
    """Parses a file's lines in order. It need not see every plain case."""

    def __init__(self, operation: Operation, flags: bool, fpu: str | None = None) -> None:
        self.fpu = fpu  # RISC-V's results may be printed as whole registers
        self.layout = Layout.untitled(operation, flags)
        self.is_settled = False  # whether a case has come since the last titles
        self.skipped_lines = 0
        self.notes: dict[str, None] = {}  # each once
        self._operation, self._flags = operation, flags
        self._any_case = False
        self._words: TextLine | None = None  # titles, if the next case has as many columns

    def take(self, line: TextLine) -> Values | None:
        """Parses the next line, and returns its values if it is a case, and otherwise None."""
        if not line.fields:
            self._take_comment(line)
            return None
        if line.is_simulator_message or self._took_words(line):
            self.skipped_lines += 1
            return None
        if not self.is_settled:
            self._settle_layout(line)
        fields = self._fields(line)
        if not self._any_case:
            self._refuse_narrower_floats(fields)
        self.is_settled = self._any_case = True
        return self._values(fields, prefixed=line.fields[0].lower().startswith("0x"))

    def require_whole(self, line: TextLine) -> None:
        """Refuses a last case that has no newline, if its last field was cut short."""
        port, last = self.layout.ports[-1], line.fields[-1]
        ends_there = len(line.fields) == len(self.layout.ports)
        if port and ends_there and is_short(last, self.layout.formats[port]):
            raise SoftfloatError(f"the file ends in the short field {last}: it is truncated")

    def _take_comment(self, line: TextLine) -> None:
        line.refuse_spreadsheet_errors(len(self.layout.ports))
        comment = line.unlabelled_comment
        if not comment.is_words:
            self.skipped_lines += (
                len(comment.fields) >= len(self.layout.ports) and comment.is_digits
            )
            return
        naming = Naming.of(self._operation, comment.titles)
        if naming.has_operands and not naming.unknown:
            self._use_titles(comment.titles)
        elif naming.has_operands:
            self._words, self.is_settled = comment, False

    def _took_words(self, line: TextLine) -> bool:
        """Handles a line of titles or prose, and tells whether the line was one."""
        if line.holds_a_pattern(self._operation.operand):
            return False
        if not line.is_words:
            return not self._any_case and line.is_prose
        if line.is_numbers and not self._any_case:
            raise SoftfloatError("these may be column titles or numbers: start titles with #")
        naming = Naming.of(self._operation, line.titles)
        if naming.has_operands and (line.has_cells or naming.unknown <= 1) and not line.is_numbers:
            self._use_titles(line.titles)
        elif self._any_case or line.is_digits:
            return False
        else:
            self._words = line
        return True

    def _use_titles(self, titles: list[str]) -> None:
        layout = Layout.titled(self._operation, titles)
        if self._flags and "flags" not in layout.formats:
            layout = Layout.titled(self._operation, [*layout.titles, "flags"])
        self.layout, self._words, self.is_settled = layout, None, False

    def _settle_layout(self, case: TextLine) -> None:
        """Decides, at the first case after a line of words, whether those words were titles.

        Words between spaces may be a sentence, so they count only if they leave no doubt.
        """
        if words := self._words:
            naming, order = Naming.of(self._operation, words.titles), " ".join(self.layout.titles)
            fits, quoted = len(words.titles) == len(case.fields), repr(words.data.strip()[:80])
            if fits and (words.has_cells or (naming.opens_with_operands and naming.unknown == 1)):
                self._use_titles(words.titles)
            elif fits and naming.has_misplaced_result:
                raise SoftfloatError(
                    f"if {quoted} are titles, the columns must be in the order {order}, or have "
                    "those names"
                )
            elif naming.has_operands or (fits and naming.has_result):
                self.notes[f"{quoted} was not taken for titles: the order is {order}"] = None
        self._words = None
        self.notes |= dict.fromkeys(self.layout.notes)

    def _fields(self, line: TextLine) -> list[str]:
        """Returns a field for each column. Only a column that is not read may be empty."""
        layout, width, fields = self.layout, len(self.layout.ports), line.fields
        if layout.reads_all:
            if line.has_gap:
                raise SoftfloatError("a column is empty")
        elif line.has_cells and (len(fields) != width or "" in line.cells):
            fields = line.cells + [""] * (width - len(line.cells))
        if layout.has_remarks:
            fields = fields[:width]
        if len(fields) != width:
            raise SoftfloatError(
                f"{len(fields)} columns, but {self._operation} needs {width} "
                f"({' '.join(layout.titles)}){self._column_hint(fields)}"
            )
        for title, port, field in zip(layout.titles, layout.ports, fields, strict=True):
            if port and not field:
                raise SoftfloatError(f"the column {title} is empty")
        return fields

    def _values(self, fields: list[str], prefixed: bool) -> Values:
        by_port, formats = dict(zip(self.layout.ports, fields, strict=True)), self.layout.formats
        values: Values = []
        arity, has_registers = self._operation.arity, self.fpu == "riscv"
        for port, fmt in formats.items():
            field, is_operand = by_port[port], len(values) < arity
            pattern = unboxed(field, port, fmt, is_operand) if has_registers else None
            values.append(value(field, port, fmt, prefixed) if pattern is None else pattern)
        if None in values[:arity] and None not in values[arity:]:
            port = list(formats)[values.index(None)]
            raise SoftfloatError(f"column {port}: the operand {by_port[port]} has unknown digits")
        return values

    def _column_hint(self, fields: list[str]) -> str:
        spare = len(fields) - len(self.layout.ports)
        if spare == -1 and self._flags:
            return "; without flags, use --format hex"
        if spare == 1 and not self._flags and len(fields[-1]) == 2:
            return "; if the last is TestFloat's flags, use --format testfloat"
        return "; a column is empty or missing" if spare < 0 else ""

    def _refuse_narrower_floats(self, fields: list[str]) -> None:
        operand, inputs = self._operation.operand, dict(self._operation.signature.inputs)
        widths = {
            len(field.lower().removeprefix("0x"))
            for field, port in zip(fields, self.layout.ports, strict=True)
            if port and inputs.get(port) is operand
        }
        for fmt in FLOATS:
            narrower = isinstance(operand, Float) and fmt.bits < operand.bits
            if narrower and widths == {fmt.digits}:
                raise SoftfloatError(
                    f"the operands have the {fmt.digits} digits of {fmt}, not {operand}"
                )
