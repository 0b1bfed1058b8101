"""Kernels with images and samplers, from their arguments to their verdicts."""

import numpy as np
import pytest

from oracles.tools import require_tools
from softfloat import Image, Sampler, SoftfloatError, compare
from softfloat.devices.base import MODEL, Unsupported
from softfloat.devices.parameters import IMAGE, SAMPLER, Parameter
from softfloat.jobs.compare.binding import bind
from softfloat.jobs.compare.recorded.arguments import RecordedArguments
from softfloat.jobs.compare.runner import KernelRunner
from softfloat.jobs.compare.traces import Tracer
from tests.support import require_device

SOURCE = """constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
float4 at(read_only image2d_t image, sampler_t sampler, float2 place) {
  return read_imagef(image, sampler, place);
}
kernel void k(read_only image2d_t a, read_only image2d_t b, write_only image2d_t out, sampler_t s) {
  int2 p = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = at(a, s, convert_float2(p) * 0.77f) + at(b, border, convert_float2(p - 1));
  sum += read_imagef(b, (int2)(get_image_width(b) - 1 - p.x, p.y + 1));
  write_imagef(out, p, (float4)(get_image_channel_order(a)));
  write_imagef(out, p, sum * 0.25f);
}
"""
TEXELS = np.random.default_rng(0).integers(0, 256, (8, 16, 4), np.uint8)
ARGUMENTS = [TEXELS, "uniform::0:1", "image:unorm_int8:zeros", "linear"]


@pytest.fixture
def kernel(tmp_path):
    require_tools("clang-15")
    (tmp_path / "k.cl").write_text(SOURCE)
    return tmp_path / "k.cl"


def test_an_inexact_filter_is_allowed_and_a_read_outside_is_left_open(kernel):
    require_device("vulkan")
    report = compare(kernel, ARGUMENTS, (16, 8), device="vulkan")
    assert report.verdict == "allowed"
    assert (report.sites[0].line, report.sites[0].cause) == (3, "inexact filter")
    assert [site.line for site, _ in report.open_sites] == [8]


def test_a_wrong_read_and_a_wrong_write_are_named(kernel, monkeypatch):
    """The device has the edge of `b` for its border, and loses a bit of one texel."""
    run = KernelRunner.run

    def faulty(self, source, launch, *guards):
        if self.device == MODEL:
            return run(self, source, launch, *guards)
        edged = source.with_ir(source.as_ir().replace("initializer(i32 20)", "initializer(i32 18)"))
        result = run(self, edged, launch, *guards)
        stored = launch.store.array(result.snapshot[2], TEXELS)
        stored[5, 7, 1] ^= 2
        return result._replace(snapshot=result.snapshot | {2: launch.store.put_array(stored)})

    monkeypatch.setattr(KernelRunner, "run", faulty)
    report = compare(kernel, ARGUMENTS, (16, 8))
    read, write = report.sites
    assert (report.verdict, read.line, write.line) == ("wrong", 3, 10)
    assert (read.operands[0], read.differing) == ("b", 16 + 8 - 1)
    assert (write.operand_values[1], write.differing) == ("7, 5", 1) and "green" in write.summary


def test_saved_images_and_their_results(kernel, tmp_path):
    arguments = [Image(TEXELS, order="bgra"), *ARGUMENTS[1:3], Sampler(addressing="clamp")]
    first = compare(kernel, arguments, (16, 8), save=tmp_path / "saved", blame=False)
    again = compare(kernel, [tmp_path / "saved"], (16, 8), results={"out": first.got[2].tobytes()})
    assert (again.inputs, again.verdict, again.values) == (first.inputs, "identical", TEXELS.size)


def test_a_write_outside_is_the_kernels_fault(kernel):
    with pytest.raises(SoftfloatError, match=r"k\.cl:9: write_imagef writes outside its image"):
        compare(kernel, [*ARGUMENTS[:2], "zeros:8x15", "nearest"], (16, 8))


@pytest.mark.parametrize(
    ("given", "suffix", "layout"),
    [
        (TEXELS, "f", ("rgba", "unorm_int8", (16, 8))),
        (TEXELS[..., 0], "ui", ("r", "unsigned_int8", (16, 8))),
        ("everyday", "i", ("rgba", "signed_int32", (6, 4))),
        ("image:rg:half_float:hard:2x3", "f", ("rg", "half_float", (3, 2))),
        (Image.from_bytes(bytes(24), 0x10B1, 0x10DE, 0x10F1, (3, 2)), "f", ("a", "float", (3, 2))),
    ],
)
def test_the_format_follows_from_the_argument_and_the_kernel(given, suffix, layout):
    (contents,) = bind([given], [Parameter(IMAGE, "image2d_t", suffix=suffix)], "k", (6, 4), 0)
    assert contents.image == ("2d", *layout)


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (IMAGE, TEXELS[..., :3], "needs 1, 2 or 4 channels"),
        (IMAGE, np.zeros((2, 2)), "not float64"),
        (IMAGE, TEXELS[None], "with 2 axes"),
        (IMAGE, Image(TEXELS, channel_type="float"), "needs float32 for float"),
        (IMAGE, Image(TEXELS, order="srgba"), "no channel order srgba"),
        (IMAGE, Image(TEXELS, kind="3d"), "needs a 2d image"),
        (IMAGE, __file__, "the format and the shape of a raw file"),
        (SAMPLER, "linear:nearest", "needs a sampler"),
        ("another kind of image", "everyday", "which softfloat cannot pass"),
        (SAMPLER, 18, "needs a Sampler"),
    ],
)
def test_bad_arguments(kind, given, message):
    with pytest.raises(SoftfloatError, match=message):
        bind([given], [Parameter(kind, "image2d_t")], "k", 4, 0)


def test_a_device_that_takes_only_source_repeats_the_reads_apart(kernel, monkeypatch):
    def refuse(*_):
        raise Unsupported("it takes only source")

    require_device("vulkan")
    monkeypatch.setattr(Tracer, "of_device", refuse)
    report = compare(kernel, ARGUMENTS, (16, 8), device="vulkan")
    assert (report.verdict, report.sites[0].cause) == ("allowed", "inexact filter")


def test_a_filter_may_turn_a_comparison_and_a_lane_may_be_unset(kernel):
    require_device("vulkan")
    kernel.write_text(
        "kernel void k(read_only image3d_t a, sampler_t s, global int4 *out) {\n"
        "  float4 place;\n"
        "  place.xyz = get_global_id(0) * (float3)(0.0071f, 0.0033f, 0.0017f);\n"
        "  out[get_global_id(0)] = read_imagef(a, s, place) > 0.25f;\n}"
    )
    arguments = ["image:unorm_int8:everyday:4x4x8", "linear", "zeros"]
    traced = compare(kernel, arguments, 1024, device="vulkan")
    dumped = compare(kernel, arguments, 1024, results={"out": traced.got[2]})
    assert traced.mismatches and (traced.verdict, dumped.verdict) == ("allowed", None)


APPLICATION = '''
import numpy as np, pyopencl as cl
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
program = cl.Program(context, """
kernel void shift(read_only image2d_t in, write_only image2d_t out, sampler_t s, int by) {
  int2 p = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, p, read_imagef(in, s, p - by) * 0.75f);
}
kernel void sum(read_only image1d_t a, read_only image3d_t b, read_only image3d_t c,
                write_only image1d_t out, sampler_t s) {
  int x = get_global_id(0);
  write_imagef(out, x, read_imagef(a, s, x) + read_imagef(b, s, (int4)(x, 1, 2, 0))
                       - read_imagef(c, s, (int4)(2, x, 1, 0)));
}""").build("-cl-unsafe-math-optimizations")
def image(*shape):
    texels = np.random.default_rng(0).random((*shape[::-1], 4), "f4")
    form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    own = cl.ImageDescriptor()
    own.image_type, own.shape = getattr(cl.mem_object_type, f"IMAGE{len(shape)}D"), shape
    own.pitches, own.buffer = (0, 0), None
    own.array_size = own.num_mip_levels = own.num_samples = 0
    return cl.Image(context, cl.mem_flags.COPY_HOST_PTR, form, desc=own, hostbuf=texels)
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
line, other, flat, solid, shift = image(8), image(8), image(8, 4), image(5, 4, 3), program.shift
for by in (0, 1):
    shift(queue, (8, 4), None, flat, flat, sampler, np.int32(by))
program.sum(queue, (8,), None, line, solid, solid, other, sampler)
queue.finish()
'''


@pytest.fixture(scope="module")
def recording(record_script):
    return record_script(APPLICATION)


@pytest.mark.parametrize(("ulps", "verdict"), [(1, "allowed"), (500, "wrong")])
@pytest.mark.usefixtures("no_remedy")
def test_recorded_fast_maths_need_not_come_again(recording, ulps, verdict, monkeypatch):
    after = RecordedArguments.after

    def moved(self, position):
        data = after(self, position).copy()
        data.view(np.uint32)[9] += ulps
        return data

    monkeypatch.setattr(RecordedArguments, "after", moved)
    assert compare(recording, launch=1).verdict == verdict


def test_recorded_images_may_be_passed_twice(recording):
    in_place, shifted, summed = compare(recording).launches
    assert (in_place.verdict, in_place.values) == ("identical", 128)
    assert (summed.verdict, summed.values) == ("identical", 32)
    assert shifted.verdict is None and "reads texels that it has written" in shifted.reason


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["zeros", "same:a", "zeros", "same:a"], "has another type"),
        (["zeros", "same:a:16", "zeros", "zeros"], "takes no offset"),
        (["zeros", "same:a", "same:a", "zeros"], "b, c are one image"),
    ],
)
def test_images_that_cannot_be_one(words, message):
    image = Parameter(IMAGE, "image2d_t", name="a", access="read_only")
    written = [image._replace(name=name, access="write_only") for name in "bc"]
    with pytest.raises(SoftfloatError, match=message):
        bind(words, [image, *written, image._replace(type="image1d_t", name="d")], "k", 4, 0)
