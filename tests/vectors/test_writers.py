"""What is written is read by its real consumer, and by our own readers."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, check, check_file, generate, write_vectors
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import open_device
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.vectors.files import writers
from tests.support import COMMAND, require_device, require_modules, units


@pytest.mark.parametrize(
    "word",
    [
        "fma.f16",
        "remquo.f64",
        "convert_sat.u8.f64",
        "lt.bf16",
        "convert.e4m3.i16",
        "ldexp.f16",
        "ldexp.f64",
        "modf.f32",
    ],
)
def test_what_is_written_is_read_back(word, tmp_path, backend):
    kinds = ["hex", "npz", "raw"] + ["testfloat"] * Model.of(word).has_flags
    for kind in kinds:
        write_vectors(word, tmp_path / f"v.{kind}", 3000, format=kind, rounding="rtp")
        columns = [port.name for port in Operation.parse(word).signature.ports]
        paths = [f"v.{column}.raw" for column in columns] if kind == "raw" else [f"v.{kind}"]
        report = check_file(word, *(tmp_path / path for path in paths), format=kind, rounding="rtp")
        assert (report.cases, report.mismatches) == (3000, 0)


def test_testfloat_npz_and_json_lines(tmp_path):
    cases = generate("fma.f64", 50, flags=True)
    for name, kind in [("t", "testfloat"), ("v.npz", None), ("v.jsonl", None)]:
        write_vectors("fma.f64", tmp_path / name, 50, format=kind, flags=True)
    assert re.fullmatch(r"(([0-9A-F]{16} ){4}[01][0-9A-F]\n){50}", (tmp_path / "t").read_text())
    rows = [json.loads(line) for line in (tmp_path / "v.jsonl").read_text().splitlines()]
    with np.load(tmp_path / "v.npz") as arrays:
        for name, column in zip(["a", "b", "c", "result", "flags"], cases.columns, strict=True):
            assert arrays[name].tolist() == [int(row[name], 16) for row in rows] == column.tolist()


def test_a_truth_value_has_one_digit_as_in_testfloat(tmp_path, backend):
    write_vectors("le.f16", tmp_path / "v", 50, format="testfloat")
    assert re.fullmatch(r"(([0-9A-F]{4} ){2}[01] [01]0\n){50}", (tmp_path / "v").read_text())


@pytest.mark.parametrize("word", ["fmod.bf16", "convert.e5m2.f32", "convert.f16.e4m3"])
def test_arrays_of_ml_dtypes(word, tmp_path):
    require_modules("ml_dtypes")
    columns = zip(generate(word).columns, Operation.parse(word).signature.ports, strict=True)
    *operands, result = (column.view(port.format.dtype) for column, port in columns)
    np.savez(tmp_path / "v.npz", *operands, result)
    assert check_file(word, tmp_path / "v.npz").ok
    assert check(word, operands, result).ok


def test_several_outputs_are_each_judged(tmp_path):
    cases = generate("remquo.f32", 100)
    result, quotient = cases.outputs
    assert check("remquo.f32", cases.operands, (result, quotient)).ok
    np.savez(tmp_path / "v.npz", *cases.operands, out=result, quo=quotient ^ 1)
    assert check_file("remquo.f32", tmp_path / "v.npz").mismatches > 50
    with pytest.raises(SoftfloatError, match="a tuple of arrays: result, quotient"):
        check("remquo.f32", cases.operands, result)


def test_a_c_compiler_reads_the_header(tmp_path):
    require_tools("cc")
    write_vectors("fmod.f64", tmp_path / "v.h")
    (tmp_path / "main.c").write_text("""
#include <math.h>
#include <stdio.h>
#include <string.h>
#include "v.h"
#include "v.h"
int main(void) {
    int right = 0;
    for (int i = 0; i < SOFTFLOAT_FMOD_F64_EXACT_COUNT; i++) {
        double v[3];
        memcpy(v, &softfloat_fmod_f64_exact[i], sizeof v);
        double r = fmod(v[0], v[1]);
        right += !memcmp(&r, &v[2], sizeof r) || (isnan(r) && isnan(v[2]));
    }
    return printf("%d", right) < 0;
}
""")
    tool(
        "cc",
        "-std=c99",
        "-Wall",
        "-Werror",
        "-pedantic",
        "main.c",
        "-lm",
        "-o",
        "main",
        cwd=tmp_path,
    )
    assert tool(tmp_path / "main") == b"4096"


def test_icarus_verilog_reads_the_memory_file(tmp_path):
    require_tools("iverilog", "vvp")
    write_vectors("add_sat.u16", tmp_path / "v.memh")
    (tmp_path / "bench.v").write_text("""
module bench;
  reg [47:0] cases [0:4095];
  reg [15:0] a, b, result;
  integer i, right = 0;
  initial begin
    $readmemh("v.memh", cases);
    for (i = 0; i < 4096; i = i + 1) begin
      {a, b, result} = cases[i];
      right = right + (result === (a + b > 65535 ? 16'hffff : a + b));
    end
    $display("%0d", right);
  end
endmodule
""")
    tool("iverilog", "bench.v", "-o", "bench", cwd=tmp_path)
    assert tool("vvp", "bench", cwd=tmp_path).strip() == b"4096"


def test_any_two_c_headers_go_together(tmp_path):
    require_tools("cc")
    options = [{}, {"seed": 1}, {"start": 4096}, {"count": 7}, {"flags": True}, {"rounding": "rtz"}]
    source, wanted = "#include <stdio.h>\n", []
    for number, chosen in enumerate(options):
        write_vectors("fma.f32", tmp_path / f"{number}.h", **chosen)
        source += f'#include "{number}.h"\n'
        cases = generate("fma.f32", **chosen)
        wanted.append(f"{len(cases)} {cases.result[-1]}")
    source += "int main(void) {\n"
    names = [re.search(r"(\w+)\[\]", (tmp_path / f"{n}.h").read_text())[1] for n in range(6)]
    for name in [*names, "softfloat_fma_f32_exact_rte"]:
        count = f"{name.upper()}_COUNT"
        source += f'printf("%d %u\\n", {count}, {name}[{count} - 1].result);\n'
    (tmp_path / "main.c").write_text(source + "}\n")
    tool("cc", "-std=c99", "-Wall", "-Werror", "-pedantic", "main.c", "-o", "main", cwd=tmp_path)
    assert tool(tmp_path / "main").decode().splitlines() == [*wanted, wanted[0]]


def test_a_pipe_and_a_log_get_the_bytes_of_a_file(tmp_path):
    write_vectors("fmod.f16", tmp_path / "v")
    command = [*COMMAND, "vectors", "fmod.f16"]
    assert tool(*command) == (tmp_path / "v").read_bytes()
    with (tmp_path / "log").open("ab") as log:
        subprocess.run(command, stdout=log, check=True)
    assert (tmp_path / "log").read_bytes() == (tmp_path / "v").read_bytes()


def test_a_long_stream_ends_with_its_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "MOST_READ_AHEAD", 10)
    reading, writing = os.pipe()
    write_vectors("fmod.f16", f"/dev/fd/{writing}", 20)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        lines = pipe.readlines()
    path = tmp_path / "v"
    path.write_text("".join(lines))
    assert check_file("fmod.f16", path).cases == 20
    for damaged, message in [
        (lines[:-1], "lacks the line with the digest"),
        ([*lines[:-2], lines[2], lines[-1]], "does not hold its header's cases 0 to 19"),
    ]:
        path.write_text("".join(damaged))
        with pytest.raises(SoftfloatError, match=message):
            check_file("fmod.f16", path)


@pytest.mark.parametrize(
    "word", ["fma.f16", "fmod.f32", "convert_sat.u8.f64", "fmin.f32", "lt.f32", "modf.f32"]
)
def test_an_amber_script_passes(word, tmp_path):
    """Debian has no Amber, so this does what the script says, and then runs any that is there."""
    require_device("vulkan")
    flushes = any(unit.is_gpu for unit in units("vulkan"))
    write_vectors(word, tmp_path / "v.amber", profile="clspv", ftz=flushes)
    script = (tmp_path / "v.amber").read_text()
    source = re.search(r"^SHADER compute shader OPENCL-C\n(.*?)^END", script, re.S | re.M)[1]
    data = re.findall(r"^BUFFER (\w+) DATA_TYPE uint32 DATA\n(.*?)^END", script, re.S | re.M)
    words = {name: np.uint32([int(x, 16) for x in text.split()]) for name, text in data}
    for name, size, fill in re.findall(r"^BUFFER (\w+) .* SIZE (\d+) FILL (\d+)$", script, re.M):
        words[name] = np.full(int(size), int(fill), np.uint32)

    device, buffers = open_device("vulkan"), {}
    for name in re.findall(r"BIND BUFFER (\w+) KERNEL ARG_NAME \1", script):
        buffers[name] = device.buffer(words[name].nbytes)
        buffers[name].write(words[name])
    items = int(re.search(r"^RUN pipeline (\d+) 1 1$", script, re.M)[1])
    device.load(Source("cl", source.encode(), word)).launch([*buffers.values()], items)
    expectations = re.findall(r"^EXPECT (\w+) EQ_BUFFER (\w+)$", script, re.M)
    assert len(expectations) == len(Operation.parse(word).signature.outputs)
    for got, expected in expectations:
        assert np.array_equal(buffers[got].read(np.uint32), words[expected])
    if shutil.which("amber"):
        tool("amber", "-d", tmp_path / "v.amber")
