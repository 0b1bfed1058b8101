"""The parsed module, held against LLVM's own reading of the same text."""

import ctypes

import llvmlite.binding as llvm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.builder import Builder, constant
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.module import Module
from softfloat.codegen.ir.types import INT, Type, Value
from softfloat.devices.jit import host_machine, jit
from tests.codegen.modules import MODULES, function, text_of
from tests.support import DATA


def instructions(block):
    """Leaves out labels, and the debug records that LLVM does not count as instructions."""
    return [s for s in block if not (s.is_label or "#dbg" in s.opcode or "@llvm.dbg" in s.rest)]


def assert_read_as_llvm_reads_it(text):
    module = Module.parse(text)
    assert str(module) == text
    for theirs in (f for f in llvm_tools.parse(text, "m").functions if not f.is_declaration):
        ours = module.functions[theirs.name]
        assert len(ours.signature.operands) == len([*theirs.arguments])
        for block, their_block in zip(ours.blocks, theirs.blocks, strict=True):
            for statement, instruction in zip(
                instructions(block), their_block.instructions, strict=True
            ):
                assert statement.opcode == instruction.opcode
                kind = statement.parse().type
                if kind and kind.address_space is None and kind.element[0] not in "%{":
                    assert str(kind) == str(instruction.type)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.name)
def test_real_modules_also_on_one_line(path):
    text = text_of(path)
    assert_read_as_llvm_reads_it(text)
    one_line = "".join(f" {s.prefix}{s.opcode}{s.rest}" for s in Module.parse(text).statements)
    assert_read_as_llvm_reads_it(one_line)


AWKWARD = """@g = global { i32, float } { i32 1, float 2.0 } ; }
define { i32 } @"f }"(i32, ptr byval({ i32 }) %p) prefix { i8 } { i8 1 } {
  add i32 %0, add (i32 ptrtoint (ptr @g to i32), i32 1) atomicrmw volatile xor ptr %p, i32 1 seq_cst
  fadd float bitcast (i32 1 to float), 1.0 ; store
  switch i32 %0, label %"a:b" [ i32 0, label %add
     i32 1, label %add ]
"a:b": br label %add
add: %call = phi i32 [ 0, %1 ], [ 0, %1 ], [ %0, %"a:b" ]
  tail call void asm "ret }", ""() memory(argmem: read)
  ret { i32 } { i32 1 } }
"""


def test_text_that_no_printer_would_write():
    assert_read_as_llvm_reads_it(AWKWARD)
    phi = Module.parse(AWKWARD).functions["f }"].blocks[2][1]
    assert [x.name for x in phi.parse().operands] == ["0", "0", "%0"]


@given(st.text('%@!#"; \n\r:=,(){}<>[]*/a1', max_size=40))
def test_any_text_prints_back(text):
    assert str(Module.parse(text)) == text


def test_llvm_23_and_opcodes_that_no_llvm_has_yet():
    text = (DATA / "llvm23.ll").read_text()
    module = Module.parse(text)
    assert str(module) == text
    body = [s for f in module.functions.values() for s in f.body if not s.is_label]
    assert len(body) == sum(line.startswith("  ") for line in text.splitlines())
    assert any("f0x" in x.name for s in body for x in s.parse().operands)

    future = function("%x = frobnicate exact float %a, +qnan\n%r = frem float %x, -inf")
    _, frem, _ = Module.parse(future).functions["f"].body
    assert [x.name for x in frem.parse().operands] == ["%x", "-inf"]


def called(module, prototype, *arguments):
    engine = jit(llvm_tools.parse(str(module), "m"), host_machine())
    return ctypes.CFUNCTYPE(*prototype)(engine.get_function_address("f"))(*arguments)


DOUBLING = """define i32 @f(i32 %x) {
entry:
  br label %twice
twice:
  %y = add i32 %x, %x
  br label %done
done:
  ret i32 %y
}"""


def test_a_block_is_cloned_by_renaming_it():
    module = Module.parse(DOUBLING)
    _, twice, done = module.functions["f"].blocks
    names = {"%twice": "%again", "%x": "%y", "%y": "%z"}
    changes = {
        twice[-1]: [twice[-1].renamed({"%done": "%again"}), *(s.renamed(names) for s in twice)],
        done[-1]: [done[-1].renamed({"%y": "%z"})],
    }
    assert called(module.replaced(changes), [ctypes.c_int] * 2, 3) == 12
    assert str(module) == DOUBLING


def test_values_are_followed_to_their_instructions():
    f = Module.parse(DOUBLING.replace("ret i32 %y", 'ret i32 %"y"')).functions["f"]
    addition = f.definition(f.body[-1].parse().operands[0])
    assert (addition.opcode, addition.uses) == ("add", ["%x", "%x"])
    assert f.definition(addition.parse().operands[0]) is None


def test_a_type_changes_wherever_it_is_nested_but_in_no_name_or_string():
    text = """%pair = type { double, [2 x <4 x double>] } ; double
@double = constant [6 x i8] c"double"
define double @f(ptr byval(double) %double) { %x = load double, ptr %double ret double %x }"""
    module = Module.parse(text).respelled(
        lambda items: ["i64" if item == "double" else item for item in items], ["double"]
    )
    verified = llvm.parse_assembly(str(module))
    assert str(verified.get_function("f").global_value_type) == "i64 (ptr)"
    assert [x for x in syntax.items(str(module)) if "double" in x] == [
        "@double",
        'c"double"',
        "(ptr byval(i64) %double)",
        "{ %x = load i64, ptr %double ret i64 %x }",
    ]


def test_attributes_go_and_leave_a_valid_group():
    text = 'declare void @f(ptr captures(none)) #0\nattributes #0 = { "a"="memory" }\n'
    text += "attributes #1 = { memory(argmem: read) }"
    module = Module.parse(text).without(["captures", "memory"])
    llvm.parse_assembly(str(module)).verify()
    assert list(Metadata(module).attributes(module.functions["f"])) == ['"a"="memory"']
    assert "captures" not in str(module) and "argmem" not in str(module)


def test_the_builders_loops_and_conditions():
    builder = Builder()
    count, total = builder.parameter(INT), builder.emit(Type("ptr"), "alloca i32")
    builder.store(constant(INT, 0), total)
    with builder.loop(count) as i, builder.when(builder.cast("trunc", i, Type("i1"))):
        builder.store(builder.binary("add", builder.load(INT, total), i), total)
    callee = builder.define("f", Value(INT, builder.load(INT, total).name))
    assert called(Module.parse("").extended([callee]), [ctypes.c_int] * 2, 8) == 1 + 3 + 5 + 7


def test_a_module_is_reduced_to_what_one_entry_uses():
    module = Module.parse(
        "@table = constant ptr @listed\n@spare = constant i32 0\ndeclare void @outside()\n"
        "define void @listed() {\n  ret void\n}\n"
        "define void @shared() {\n  ret void, !note !1\n}\n"
        "define void @first() {\n  call void @shared()\n  load ptr, ptr @table\n  ret void\n}\n"
        "define void @second() !note !2 {\n  call void @shared()\n  ret void\n}\n"
        "!0 = !{}\n!1 = !{!0}\n!2 = !{!0, !1}\n"
    ).reduced_to("first")
    llvm.parse_assembly(str(module)).verify()
    assert [*module.functions, *module.named] == ["listed", "shared", "first", "@table", "!0", "!1"]
