"""`compare FOLDER`, on a recording of a real program, and on copies that tell of other devices."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from softfloat import SoftfloatError, compare
from softfloat.jobs.record.entries import Buffer, Skipped, Value
from softfloat.jobs.record.recording import LAUNCHES, Recording
from softfloat.jobs.record.writer import Writer

PROGRAM = '''
import numpy as np, pyopencl as cl
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
program = cl.Program(context, """
kernel void scale(global uchar *out, global const float *x, global float *same, global int *no) {
  size_t i = get_global_id(0) - get_global_offset(0);
  ((global float *)out)[i] = no ? 0 : x[i] * FACTOR;
  same[i] = x[i];
}
kernel void soft(global float *x) { x[get_global_id(0)] = tanh(x[get_global_id(0)]); }
kernel void race(global float *x) { x[0] = get_global_id(0); }
""").build("-DFACTOR=0.1f")
values = np.linspace(0.1, 2, 257, dtype="f4")
x, out = (cl.Buffer(context, 33, hostbuf=values.view("u1")[:-1]) for _ in range(2))
scale = program.scale
for _ in range(2):  # the second changes nothing
    scale(queue, (64,), None, out, x, x.get_sub_region(512, 256), None, global_offset=(8,))
program.soft(queue, (256,), None, x)
program.race(queue, (64,), None, out)
source = "global int count; kernel void counts(global int *x) { *x = ++count; }"
cl.Program(context, source).build("-cl-std=CL2.0").counts(queue, (1,), None, out)
queue.finish()
'''


@pytest.fixture(scope="module")
def recording(record_script):
    return record_script(PROGRAM)


def elsewhere(recording, folder, after=lambda data: data, more=()):
    """Copies the first launch, as if an unknown device had left `after(data)` in its output."""
    old, writer = Recording(recording), Writer(folder, ["program"])
    launch = next(iter(old))

    def copied(buffer, edit=lambda data: data):
        if not isinstance(buffer, Buffer):
            return buffer
        before, data = (old.store.bytes(name).copy() for name in (buffer.before, buffer.after))
        return replace(buffer, before=writer.put(before.data), after=writer.put(edit(data).data))

    writer.put_program(launch.program, {"kernel.cl": launch.program.path.read_bytes()})
    arguments = (copied(launch.arguments[0], after), *map(copied, launch.arguments[1:]))
    device = replace(launch.device, name="A phone")
    for entry in (replace(launch, arguments=arguments, device=device), *more):
        writer.append(entry)
    return folder


def far_off(data):
    data[:256].view(np.uint32)[5] += 40
    return data


def test_each_kernel_gets_a_line_and_the_first_difference_is_named(recording, cli, tmp_path):
    status, output, _ = cli("compare", recording, "--junit", tmp_path / "junit.xml")
    lines = {line.split()[0]: " ".join(line.split()[1:]) for line in output.splitlines()}
    assert status == 1
    assert lines["scale"] == "2 launches identical"
    assert lines["soft"] == "1 launch allowed tanh at line 7"
    assert lines["race"].startswith("1 launch no verdict the results vary")
    assert lines["counts"].startswith("1 launch no verdict it uses the global variable count")
    assert "The first launch that differs is number 3, of soft" in output
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert {x.get("name") for x in cases if len(x)} >= {"soft x #1", "race x #1"}


def test_one_launch_gets_a_whole_report_on_another_device(recording, tmp_path):
    report = compare(recording, launch=3, device="host", all_ops=True, save=tmp_path / "3.npz")
    assert report.ok and [x.launch for x in report.launches] == [3]
    assert "Rewritten first: 1 of 1 sites" in str(report)
    assert np.load(tmp_path / "3.npz")["expected_x"][0] == np.float32(0.099667996)


def test_a_wrong_result_from_a_device_that_is_not_here(recording, cli, tmp_path):
    folder = elsewhere(recording, tmp_path / "wrong", far_off)
    status, output, _ = cli("compare", folder, "--json")
    report = json.loads(output)
    assert (status, report["verdict"], report["first_difference"]) == (1, "wrong", 1)
    assert report["launches"][0]["buffers"][0]["first"][0]["ulps"] == 40

    (tmp_path / "known.json").write_text(output)
    assert cli("compare", folder, "--baseline", tmp_path / "known.json")[0] == 0
    known = json.loads(output)
    for check in known["checks"]:  # an application's inputs may differ from run to run
        check.update(operands="others", verdict="identical")
    (tmp_path / "known.json").write_text(json.dumps(known))
    status, output, _ = cli("compare", folder, "--baseline", tmp_path / "known.json")
    assert status == 1 and "the verdict is wrong, from identical" in output
    against = compare(folder, against="host")
    assert against.verdict == "wrong" and "the recorded device broke" in against.launches[0].reason


def test_a_launch_that_was_not_recorded_is_no_pass_unless_it_was_left_out(recording, cli, tmp_path):
    lost = Skipped(2, 1, "shared", "it uses shared virtual memory", by_choice=False)
    folder = elsewhere(recording, tmp_path / "lost", more=[lost])
    status, output, _ = cli("compare", folder)
    assert status == 2 and "1 not recorded: it uses shared virtual memory" in output
    (tmp_path / "known.json").write_text(cli("compare", folder, "--json")[1])
    assert cli("compare", folder, "--baseline", tmp_path / "known.json")[0] == 0
    assert "cannot write" in cli("compare", folder, "--junit", folder / LAUNCHES)[2]
    capped = elsewhere(recording, tmp_path / "capped", more=[replace(lost, by_choice=True)])
    assert compare(capped).verdict == "identical"


def test_a_launch_that_makes_no_sense_loses_no_other(recording, tmp_path):
    first = next(iter(Recording(elsewhere(recording, tmp_path / "first"))))
    swapped = first.arguments[0], Value(b"four"), *first.arguments[2:]
    more = [replace(first, number=2, arguments=swapped), replace(first, number=3)]
    report = compare(elsewhere(recording, tmp_path / "odd", more=more))
    assert [x.verdict for x in report.launches] == ["identical", None, "identical"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"entry": "other"}, "has no other, but scale"),
        ({"launch": 9}, "has no launch 9"),
        ({"global_size": 4}, "has its own arguments"),
        ({"save": "saved"}, "choose it with --launch"),
        ({"all_ops": True}, "A phone .* is not here .* give --device"),
    ],
)
def test_options_that_do_not_fit_a_recording(recording, tmp_path, options, message):
    with pytest.raises(SoftfloatError, match=message):
        compare(elsewhere(recording, tmp_path / "copy"), **options)
