"""The stand-in's cache of builds, and its memory of what a device may be trusted for."""

import os
import subprocess
import sys
import time
from pathlib import Path

from softfloat.devices.pool import InProcess
from softfloat.jobs.stand_in import cache, trusting
from softfloat.jobs.stand_in.arguments import Arguments
from softfloat.jobs.stand_in.compiler import BuildResult
from softfloat.jobs.vouching import asking, stages
from softfloat.jobs.vouching.cache import NAME_SECONDS
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.spec.trust import Trust
from softfloat.system.clspv import CALLED
from tests.jobs.stand_in.programs import SURVEY, WARNS
from tests.support import EXAMPLES

LIGHT = """import sys
from softfloat.cli import main
assert main(["clspv", *sys.argv[1:]]) == 0
assert not {"numpy", "llvmlite"} & set(sys.modules)
"""
SOURCE = (
    '#include "f.h"\nkernel void k(global float *v) { v[0] = F(fma(v[1], v[2], v[3]), v[4]); }\n'
)


def without_heavy_imports(*words):
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parent)}
    command = [sys.executable, "-c", LIGHT, *words]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    return done.returncode, done.stderr, Path("a.spv").read_bytes()


def in_folder(name, function):
    Path(name).mkdir()
    Path(name, "k.cl").write_text(WARNS + SOURCE)
    Path(name, "f.h").write_text(f"#define F {function}\n")
    return f"{name}/k.cl", f"-I{name}", "--use-native-builtins=fma"


def test_a_repeated_build_is_light_and_has_the_same_log(stand_in):
    first = stand_in(*in_folder("one", "fmod"))
    assert "beware" in first.log and "stays native" in first.log
    assert without_heavy_imports(*in_folder("two", "fmod")) == first
    assert stand_in(*in_folder("three", "remainder")).shader != first.shader
    for file in Path("cache").glob("softfloat/clspv/*/*"):
        file.write_bytes(file.read_bytes()[1:])
    assert stand_in(*in_folder("four", "fmod")) == first


def test_a_program_without_sites_is_light_and_needs_no_cache(stand_in):
    Path("cache").write_text("not a folder")
    Path("k.cl").write_text("kernel void k(global float *v) { v[0] = fmax(v[1], v[2]); }\n")
    assert without_heavy_imports("k.cl")[:2] == (0, "")


def test_what_the_key_holds(stand_in, monkeypatch):
    def builds(path, *more, settings="settings"):
        return cache.Builds(Arguments([path, "-o", f"{path}.spv", *more]), settings)

    named = b'source_filename = "%s"\n@file = constant c"%s\\00"'
    built, module = BuildResult(0, b"log", b"shader"), named % (b"a.cl", b"a.cl")
    builds("a.cl").add(module, built)
    assert builds("b.cl").find(named % (b"b.cl", b"a.cl")) == built
    assert builds("b.cl").find(named % (b"b.cl", b"b.cl")) is None  # as with __FILE__
    assert builds("a.cl", "-O0").find(module) is None
    assert builds("a.cl", settings="others").find(module) is None
    for name in ("clspv_version", "code_digest"):
        with monkeypatch.context() as patch:
            patch.setattr(cache, name, lambda *_: "another")
            assert builds("a.cl").find(module) is None


def test_the_oldest_files_make_room(stand_in, monkeypatch):
    monkeypatch.setattr(cache, "FOLDER_BYTES", 250_000)
    folder = cache.file_for().parent
    for age, name in enumerate("abc"):
        cache.keep(folder / name, bytes(100_000))
        os.utime(folder / name, (age, age))
    assert sorted(path.name for path in folder.iterdir()) == ["b", "c"]


def test_a_device_is_opened_again_only_if_it_may_have_changed(stand_in, monkeypatch):
    opened, tried = [], []
    monkeypatch.setattr("softfloat.devices.pool.Pool", InProcess)
    monkeypatch.setattr(asking, "_identity", lambda _: opened.append(os.getenv(CALLED)) or ["GPU"])
    monkeypatch.setattr(stages, "vouch", lambda *_: tried.append(1) or Voucher(Trust()))

    def opens():
        opened.clear()
        assert b'"trust"' in trusting.survey_for("vulkan")
        assert all(opened) and CALLED not in os.environ  # so the stand-in cannot recurse
        return bool(opened)

    assert [opens(), opens()] == [True, False]
    later = time.time() + NAME_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    assert [opens(), opens(), len(tried)] == [True, False, 1]
    monkeypatch.setenv("VK_DRIVER_FILES", "another")
    assert [opens(), len(tried)] == [True, 2]


def test_a_changed_survey_gives_a_new_build(stand_in):
    Path("k.cl").write_text("kernel void k(global float *v) { v[0] = v[1] * v[2]; }\n")
    Path("survey.json").write_bytes(SURVEY.read_bytes())
    assert stand_in("k.cl", "--trust", "survey.json").status == 0
    assert without_heavy_imports("k.cl", "--trust", "survey.json")[:2] == (0, "")
    Path("survey.json").write_text("another")
    assert "survey.json: it is not JSON" in stand_in("k.cl", "--trust", "survey.json").log
