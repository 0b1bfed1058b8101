"""`run` on every device that is here: the founding bug, refusals, crashes and sweeps."""

import copy
import json
import os
import re
import select
import signal
import subprocess
import sys

import numpy as np
import pytest

from oracles.cases import everyday
from oracles.tools import require_tools, tool
from softfloat import SoftfloatError, check, check_file, generate, run, write_vectors
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import KINDS
from softfloat.devices.isolation import Child
from softfloat.devices.ptx import to_ptx
from softfloat.jobs.run.job import Job, Shard
from softfloat.jobs.run.own_kernels import emitted_kernel
from softfloat.jobs.run.runner import Interrupted, Unfinished
from softfloat.jobs.run.shard import run_shard
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.tolerance.grading import Tolerance
from softfloat.vectors.stream import BATCH, Stream
from tests.support import (
    COMMAND,
    EXAMPLES,
    require_device,
    require_modules,
    sampled,
    thinned,
    units,
)

FREM = (EXAMPLES / "frem.ll").read_text()


def kernel(tmp_path, text, suffix="ll"):
    (tmp_path / f"kernel.{suffix}").write_text(text)
    return tmp_path / f"kernel.{suffix}"


BODIES = ["fma.f32", "fmod.f64", "remainder.v3f32", "mad_sat.i64", "convert_sat.v4i16.v4f32"]


@pytest.mark.parametrize(
    ("device", "word"),
    [
        (device, word)
        for turn, device in enumerate(KINDS)
        for word in (BODIES if device == "cuda" else thinned(BODIES, 3, turn))
    ],
)
def test_our_bodies_are_exact_on_each_device(device, word):
    require_device(device)
    report = run(word, 5000, device=device, nan_bits=True)
    assert (report.cases, report.mismatches) == (5000, 0)
    assert report.device.startswith(device)


@pytest.mark.parametrize(
    "word", ["fmod.f32", "fma.f16", "fma.f64", "sub_sat.v8i16", "convert_sat.u8.f32"]
)
def test_the_hosts_instructions_are_exact(word):
    assert run(word, native=True, rounding="rte").ok


def test_every_function_survives_the_trip_to_a_child_and_back():
    """One child serves them all, since starting one takes longer than a small run."""
    operations = {o.function.name: o for o in reversed(sampled(all_operations()))}
    jobs = [
        Job("host", None, False, Model.of(o), Stream(o), Tolerance()) for o in operations.values()
    ]
    with Child(timeout=120) as child:
        for job in jobs:
            assert child.call(str(job.model), copy.copy, job).model == job.model
        for job in thinned(jobs, 8, 5):
            report = child.call(str(job.model), run_shard, job, Shard(range(500), 0)).report
            assert (report.cases, report.ok) == (500, True), report
    assert run("lt.f32", 500).ok


@pytest.mark.parametrize(
    ("word", "native", "builtin"), [("fmod.f32", "frem", "fmod"), ("fma.f32", "llvmfma", "fma")]
)
def test_the_founding_bug(word, native, builtin, tmp_path):
    require_device("vulkan")
    on_gpu = any(unit.is_gpu for unit in units("vulkan"))
    translated = EXAMPLES / f"{native}.ll"  # as clang and SPIRV-LLVM-Translator left it
    operands = everyday(Operation.parse(word), 4096)
    if word == "fmod.f32":  # with |x| < |y| there is nothing to compute
        operands = np.sort(np.array(operands) << 1, axis=0)[::-1] >> 1
    np.savez(tmp_path / "everyday.npz", *operands, operands[0])

    loose = run(word, device="vulkan", kernel=translated, cases=tmp_path / "everyday.npz")
    if word == "fmod.f32":
        assert loose.causes["inexact quotient"] > 0.5 * loose.cases
    elif not on_gpu:  # where fma is fused, but flushes
        assert loose.causes["unfused"] > 0.1 * loose.cases
    assert not run(word, device="vulkan", kernel=translated).ok
    assert run(word, 20_000, device="vulkan", kernel=translated, rewrite=True, nan_bits=True).ok

    # Judged against exact with NaN bits, equal failures mean equal bits throughout.
    for name, options in [
        ("calls", {"kernel": translated, "calls": True}),
        ("source", {"kernel": EXAMPLES / f"{builtin}.cl"}),
    ]:
        report = run(
            word, 20_000, device="vulkan", nan_bits=True, save_failures=tmp_path / name, **options
        )
        assert ("clspv ftz" if on_gpu else "clspv") in check_file(
            word, tmp_path / name, profile="exact"
        ).profiles
        assert not report.ok
    assert (tmp_path / "calls").read_text() == (tmp_path / "source").read_text()


@pytest.mark.parametrize("name", ["frem", "llvmfma"])
def test_the_examples_are_what_the_translator_writes(name, tmp_path):
    require_tools("clang-15", "llvm-spirv-15", "llvm-dis-15")
    options = [
        "-target",
        "spir64",
        "-cl-std=CL1.2",
        "-O2",
        "-Xclang",
        "-no-opaque-pointers",
        "-c",
        "-emit-llvm",
    ]
    tool("clang-15", *options, EXAMPLES / f"{name}.cl", "-o", tmp_path / "k.bc")
    if name == "frem":  # the translator would turn llvm.fma into the builtin
        tool("llvm-spirv-15", tmp_path / "k.bc", "-o", tmp_path / "k.spv")
        tool("llvm-spirv-15", "-r", tmp_path / "k.spv", "-o", tmp_path / "k.bc")
        assert run("fmod.f32", kernel=tmp_path / "k.spv", rewrite=True).ok
    instructions = re.compile(r"^  .*", re.MULTILINE).findall
    assert instructions(tool("llvm-dis-15", tmp_path / "k.bc", "-o", "-").decode()) == instructions(
        (EXAMPLES / f"{name}.ll").read_text()
    )


def test_frem_through_cuda(tmp_path):
    require_device("cuda")
    assert not run("fmod.f32", device="cuda", kernel=EXAMPLES / "frem.ll").ok
    assert run("fmod.f32", device="cuda", kernel=EXAMPLES / "frem.ll", rewrite=True).ok
    model = Model.of("fmod.f32")
    ptx = to_ptx(emitted_kernel(model, as_ir=True)).text
    assert run("fmod.f32", device="cuda", kernel=kernel(tmp_path, ptx, "ptx")).ok


def test_ptx_generation():
    operation = Operation.parse("fmod.f32")
    loose, entry, *_ = to_ptx(Source.read_kernel(EXAMPLES / "frem.ll"))
    assert f".entry {entry}(" in loose
    assert "div.rn.f32" in loose
    exact = to_ptx(emitted_kernel(Model.of(operation), as_ir=True)).text
    assert not re.search(r"(?<!selp)\.f32|call", exact)
    assert to_ptx(Source("ptx", exact.encode(), "k.ptx"))[:2] == (exact, "k")
    given = b".visible .entry k(.param .u64 o, .param .u32 a, .param .u64 b) {}"
    kinds = [parameter.kind for parameter in to_ptx(Source("ptx", given, "k.ptx")).parameters]
    assert kinds == ["a global buffer", "a scalar", "a global buffer"]


@pytest.mark.parametrize("name", ["fmod.cl", "frem.ll"])
def test_opencl_takes_source_and_ir(name):
    require_device("opencl")
    if name.endswith(".ll") and any(unit.is_gpu for unit in units("opencl")):
        with pytest.raises(SoftfloatError, match=r"takes no \.ll"):
            run("fmod.f32", device="opencl", kernel=EXAMPLES / name)
    else:
        require_tools("llvm-as-15")
        assert run("fmod.f32", device="opencl", kernel=EXAMPLES / name).ok


@pytest.mark.parametrize("device", ["host", "vulkan", "cuda"])
def test_a_kernel_that_writes_nothing_fails(device, tmp_path):
    require_device(device)
    report = run("fmod.f32", device=device, kernel=kernel(tmp_path, re.sub("  store .*", "", FREM)))
    assert report.mismatches == report.cases
    assert next(iter(report.causes)) == "never written"


@pytest.mark.parametrize(
    ("word", "text", "message"),
    [
        ("fmod.f64", FREM, r"does not fit fmod\.f64.*out is float\*"),
        ("fmod.f32", "define void @k(ptr %o, ptr %a) { ret void }", "it takes 2 parameters"),
        ("fmod.f32", "define void @k(ptr %o, ptr %a, float %b) { ret void }", "b is float"),
        (
            "fmod.f32",
            "define void @k(ptr %o, ptr %a, ptr %b) {\nstore double 0.0, ptr %o\nret void\n}",
            "8-byte elements",
        ),
        (
            "fmod.f32",
            "define void @f() { ret void }\ndefine void @k() { ret void }",
            "several kernels: .* f, k",
        ),
        ("fmod.f32", FREM.replace("_Z13get_global_idj", "mystery"), "unresolved symbols: mystery"),
        ("fmod.f32", "nonsense", r"kernel\.ll:1:1"),
        (
            "fmod.f32",
            "define void @k(ptr %o, ptr %a, ptr %b) {\nstore volatile i32 0, ptr null\nret void\n}",
            "crashed",
        ),
    ],
    ids=range(8),
)
def test_bad_kernels(word, text, message, tmp_path, cli):
    status, _, errors = cli("run", word, "--kernel", kernel(tmp_path, text))
    assert status == 2
    assert re.search(message, errors)


def test_a_kernel_that_hangs(tmp_path):
    endless = "define void @k(ptr %o, ptr %a, ptr %b) {\nbr label %l\nl:\nstore volatile i32 0, ptr %o\nbr label %l\n}"
    with pytest.raises(SoftfloatError, match="hung"):
        run("fmod.f32", kernel=kernel(tmp_path, endless), timeout=2)


@pytest.mark.parametrize(
    ("device", "word", "text", "message"),
    [
        ("opencl", "fmod.f64", "", r"out is float\*"),
        ("vulkan", "fmod.f64", "", "out has 4-byte elements"),
        ("opencl", "fmod.f32", "nonsense", "cannot compile"),
        ("vulkan", "fmod.f32", "nonsense", "cannot compile"),
    ],
)
def test_refusals_on_other_devices(device, word, text, message, tmp_path):
    require_device(device)
    with pytest.raises(SoftfloatError, match=message):
        run(
            word,
            device=device,
            kernel=kernel(tmp_path, text + (EXAMPLES / "fmod.cl").read_text(), "cl"),
        )


def test_what_is_missing_is_named(tmp_path):
    (tmp_path / "pyopencl.py").write_text("raise ModuleNotFoundError")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    done = subprocess.run(
        [*COMMAND, "run", "fmod.f32", "--device", "opencl"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n"), "pip install pyopencl" in done.stderr) == (
        2,
        1,
        True,
    )
    info = json.loads(tool(*COMMAND, "info", "--json", env=environment))
    assert info["backend"] in info["backends"]
    assert info["devices"]["host"]["found"]
    assert "pyopencl is not installed" in info["devices"]["opencl"]["problem"]
    for device in ("tpu", "host:1"):
        with pytest.raises(SoftfloatError, match="no device"):
            run("fmod.f32", device=device)


def test_a_type_that_the_device_lacks():
    require_device("opencl")
    with pytest.raises(SoftfloatError, match="does not support half"):
        run("fmod.f16", device="opencl")


SWEEP = {
    "operation": "fmod.f32",
    "count": 3 * BATCH + 17,
    "start": 3,
    "native": True,
    "profile": "libclc",
}


def expected_sweep():
    cases = generate("fmod.f32", SWEEP["count"], start=3)
    report = check("fmod.f32", cases.operands, cases.result, profile="libclc")
    return report.cases, report.causes, report.profiles, [m.index + 3 for m in report.first]


def summary(report):
    return report.cases, report.causes, report.profiles, [m.index for m in report.first]


def test_a_sweep_reports_as_check_does_and_saves_its_failures(tmp_path):
    report = run(**SWEEP, workers=3, save_failures=tmp_path / "failures.npz")
    assert summary(report) == expected_sweep()
    saved = check_file("fmod.f32", tmp_path / "failures.npz")
    assert (saved.cases, saved.causes) == (report.mismatches, report.causes)


def test_exhaustive_and_given_cases(tmp_path):
    assert run("mad_sat.i8", exhaustive=True).cases == 2**24
    write_vectors("fmod.f16", tmp_path / "cases.txt", 77)
    assert run("fmod.f16", cases=tmp_path / "cases.txt").cases == 77


def test_an_interrupted_sweep_resumes():
    def interrupt(cases):
        raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        run(**SWEEP, progress=interrupt)
    stop.value.report.add(run(**SWEEP | {"start": stop.value.start, "count": stop.value.remaining}))
    assert summary(stop.value.report) == expected_sweep()


def test_ctrl_c_prints_the_result_so_far(tmp_path):
    script = """
import contextlib, signal, sys
from softfloat.cli import common, main
signal.signal(signal.SIGINT, signal.default_int_handler)
common.progress_bar = lambda _: contextlib.nullcontext(lambda _: signal.raise_signal(signal.SIGINT))
sys.exit(main(["run", "add_sat.u16", "--exhaustive", "--junit", sys.argv[1]]))
"""
    command = [sys.executable, "-c", script, tmp_path / "run.xml"]
    process = subprocess.run(command, capture_output=True, text=True)
    output, errors = process.stdout, process.stderr
    start, remaining = map(int, re.search(r"--start (\d+) -n (\d+)", errors).groups())
    assert (process.returncode, start + remaining) == (130, 2**32)
    assert f"{start:,} cases, 0 mismatches" in output
    assert output.splitlines()[-1].startswith("Unfinished")
    assert "<error" in (tmp_path / "run.xml").read_text()


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_report():
    require_modules("distributed")
    from distributed import Client, LocalCluster

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_once(cases):
            if victims:
                os.kill(victims.pop(), signal.SIGKILL)

        report = run(**SWEEP, scheduler=cluster.scheduler_address, progress=kill_once)
    assert not victims
    assert summary(report) == expected_sweep()


SOURCE = "kernel void k(global float *o, global float *a, global float *b) {\n size_t i = get_global_id(0); %s }\n"


@pytest.mark.parametrize("device", ["host", "opencl", "vulkan"])
def test_includes_workgroup_sizes_and_other_kernels(device, tmp_path):
    require_device(device)
    require_tools("clang-15")
    (tmp_path / "own.h").write_text("#define COMPUTE fmod\n")
    text = (
        '#include "own.h"\n__attribute__((reqd_work_group_size(64, 1, 1)))\n'
        + SOURCE % "o[i] = COMPUTE(a[i], b[i]);"
    )
    text += "__attribute__((reqd_work_group_size(64, 1, 1))) kernel void few(global float *o, global float *a) { o[0] = a[0]; }\n"
    text += "__attribute__((reqd_work_group_size(64, 1, 1))) kernel void other(global float *o, float s) { o[0] = s; }"
    options = {
        "device": device,
        "kernel": kernel(tmp_path, text, "cl"),
        "rewrite": device == "host",
    }
    assert run("fmod.f32", entry="k", accept="cts", ftz=True, **options).ok
    with pytest.raises(SoftfloatError, match="takes 2 parameters"):
        run("fmod.f32", entry="few", **options)


def test_a_late_crash_keeps_what_was_found(tmp_path):
    require_tools("clang-15")
    body = (
        "if (a[i] == 40) *(volatile global int *)8 = 0; o[i] = add_sat(a[i], b[i]) ^ (a[i] == 1);"
    )
    path = kernel(tmp_path, SOURCE.replace("float", "ushort") % body, "cl")
    with pytest.raises(Unfinished, match="cases from number 2097152, crashed") as stop:
        run("add_sat.u16", exhaustive=True, kernel=path, rewrite=True, save_failures=tmp_path / "f")
    assert (stop.value.start, stop.value.report.mismatches) == (2 * BATCH, 65536)
    assert check_file("add_sat.u16", tmp_path / "f").mismatches == 65536


@pytest.mark.skipif(sys.platform != "linux", reason="needs pidfd_open")
def test_a_child_does_not_outlive_a_killed_parent():
    script = """
import os, time
from softfloat.devices.isolation import Child
child = Child(600)
print(child.call("", os.getpid), flush=True)
child.call("", time.sleep, 600)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        ended = os.pidfd_open(child)
        parent.kill()
    assert select.select([ended], [], [], 120)[0]
    os.close(ended)


def test_losing_the_dask_scheduler_is_an_error():
    require_modules("distributed")
    from distributed import LocalCluster

    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        pytest.raises(Unfinished, match="dask cluster"),
    ):
        run(
            "fmod.f32",
            10**9,
            scheduler=cluster.scheduler_address,
            progress=lambda cases: cluster.close(),
        )


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_every_dask_worker_is_an_error_with_the_point_to_resume_from(ending):
    """A worker that is stopped keeps its connection, as one on a machine that lost power does."""
    require_modules("distributed")
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options) as cluster:
        address = cluster.scheduler_address
        script = (
            "import asyncio, sys, distributed\n"
            "async def work():\n"
            f"    worker = await distributed.Worker({address!r}, nthreads=1, **{options!r})\n"
            "    await worker.finished()\n"
            "asyncio.run(work())"
        )
        with subprocess.Popen([sys.executable, "-c", script]) as worker:
            try:
                cluster.wait_for_workers(1, timeout=60)
                with pytest.raises(Unfinished, match="no worker has been alive") as stop:
                    run(
                        "add_sat.u32",
                        10**9,
                        scheduler=address,
                        timeout=5,
                        progress=lambda cases: worker.send_signal(ending),
                    )
            finally:
                worker.kill()
    assert 0 < stop.value.start == 10**9 - stop.value.remaining
