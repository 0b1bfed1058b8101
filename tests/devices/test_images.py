"""Devices' reads and writes of images, held against the model's builtins by OpenCL's rules."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import Unsupported
from softfloat.devices.host_images import HostImage
from softfloat.devices.launcher import Launcher, Memory, cached_device
from softfloat.spec.formats import F32, I32, U32
from softfloat.spec.images import ADDRESSINGS, FILTERS, KINDS, ImageLayout, Sampler
from softfloat.tolerance.images import ImageAccess, Writes
from softfloat.tolerance.sites import DeviceRules, grade_site
from tests.support import require_device, thinned

READ = """
kernel void k(read_only IMAGE image, sampler_t sampler, global float4 *at, global COLOUR *out) {
  out[get_global_id(0)] = READ(image, sampler, at[get_global_id(0)].LANES);
}"""
WRITE = """#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
kernel void k(write_only IMAGE image, global int4 *at, global COLOUR *in) {
  WRITE(image, at[get_global_id(0)].LANES, in[get_global_id(0)]);
}"""
COLOURS = {"f": F32, "i": I32, "ui": U32}
RULES, COUNT = DeviceRules(frozenset()), 2048
SAMPLERS = [
    Sampler(*words)
    for words in product((False, True), ADDRESSINGS, FILTERS)
    if words[0] or "repeat" not in words[1]
]


@cache
def kernel(device, text, kind, suffix):
    lanes = {1: "x", 2: "xy", 3: "xyzw"}[KINDS[kind].rank]
    macros = f"IMAGE=image{kind}_t", f"COLOUR={COLOURS[suffix].opencl}4", f"LANES={lanes}"
    macros += f"READ=read_image{suffix}", f"WRITE=write_image{suffix}"
    source = Source.of("cl", text.encode(), "k.cl", [f"-D{macro}" for macro in macros])
    return cached_device(device).load(source)


def layout_of(kind, order, channel_type):
    return ImageLayout(kind, order, channel_type, (37, 11, 5)[: KINDS[kind].rank])


def memory(array, image=None):
    return Memory("x", array.nbytes, [(0, array)], image)


def launched(device, text, layout, arguments, count):
    loaded = kernel(device, text, layout.kind, layout.type.suffix)
    launcher = Launcher(cached_device(device), loaded, arguments)
    launcher.run((count,))
    return launcher.buffers


def texels_of(layout):
    random, dtype = np.random.default_rng(1), layout.type.dtype
    if dtype.kind == "f":
        return random.normal(size=layout.shape).astype(dtype)
    return np.frombuffer(random.bytes(layout.nbytes), dtype).reshape(layout.shape)


def coordinates_of(layout, sampler):
    """Returns places in and around the image. Half are on a texel's edge or at its centre."""
    sizes = np.array([*layout.sizes, 1, 1, 1][:4])
    places = np.random.default_rng(2).uniform(-0.4, 1.4, (COUNT, 4)) * sizes
    places[::2] = np.rint(2 * places[::2]) / 2
    if sampler.normalized:
        places[:, : layout.axes] /= sizes[: layout.axes]
    return places.astype(np.float32)


def graded(name, image, operands, got):
    colour, zeros = COLOURS[image.layout.type.suffix], np.zeros((len(got), 1), np.uint32)
    formats = (U32, U32, F32) if name == "read" else (U32, I32, colour)
    access = ImageAccess(name, "", formats, (colour,), frozenset(), None, {0: image})
    operands = [zeros, *(np.broadcast_to(x, (len(got), np.shape(x)[-1])) for x in operands)]
    return grade_site(access, RULES, operands, [got], access.expected)


def graded_reads(layout, sampler, read):
    """Grades what `read` makes of the texels and the coordinates."""
    texels, at = texels_of(layout), coordinates_of(layout, sampler)
    operands = [np.uint32([sampler.bits]), at.view(np.uint32)]
    return graded("read", HostImage(layout, texels), operands, read(texels, at))


def reads_on(device, layout, sampler):
    def read(texels, at):
        arguments = [memory(texels, layout), sampler, memory(at), memory(at)]
        return launched(device, READ, layout, arguments, COUNT)[3].read(np.uint32).reshape(-1, 4)

    return graded_reads(layout, sampler, read)


def writes_on(device, layout, spread=1.2):
    """Writes every texel. Floats lie within the spread, and integers within that many ranges."""
    places = np.indices(layout.shape[:-1]).reshape(len(layout.sizes), -1)[::-1].T
    at = np.pad(places, ((0, 0), (0, 4 - places.shape[1]))).astype(np.uint32)
    colours = np.random.default_rng(3).uniform(-spread, spread, at.shape)
    if layout.type.suffix != "f":
        limits = np.iinfo(layout.type.dtype)
        colours = (np.abs(colours) if limits.min == 0 else colours) * limits.max
        colours = colours.astype(np.int64)
    colours = colours.astype(COLOURS[layout.type.suffix].dtype).view(np.uint32)
    image = HostImage(layout, texels_of(layout))
    arguments = [memory(texels_of(layout), layout), memory(at), memory(colours)]
    after = launched(device, WRITE, layout, arguments, len(at))[0].read(layout.type.dtype)
    stored = Writes(image, colours).colours_of(after.reshape(len(at), -1))
    return graded("write", image, [at, colours], stored)


def assert_right(grades):
    assert not grades.wrong.any()
    assert grades.exact.any() and not grades.left_open.all()


FORMS = [
    ("2d", "rgba", "half_float"),
    ("2d", "bgra", "unorm_int8"),
    ("2d", "rgba", "snorm_int16"),
    ("2d", "rgba", "signed_int8"),
    ("3d", "rgba", "unorm_int16"),
]


@pytest.mark.parametrize(
    ("device", "form"),
    [
        pytest.param(device, form, id="-".join([device, *form]))
        for turn, device in enumerate(["opencl", "vulkan"])
        for form in [("2d", "rgba", "float"), *thinned(FORMS, 2, turn)]
    ],
)
def test_devices_keep_to_the_rules(device, form):
    require_device(device)
    layout = layout_of(*form)
    for sampler in SAMPLERS if form[2] == "float" else SAMPLERS[4::3]:
        if layout.type.suffix == "f" or not sampler.is_linear:
            assert_right(reads_on(device, layout, sampler))
    if layout.order == "rgba":
        assert_right(writes_on(device, layout))


def test_a_format_that_a_device_lacks():
    require_device("vulkan")
    with pytest.raises(Unsupported, match="cannot read a 2d image of ra float"):
        reads_on("vulkan", layout_of("2d", "ra", "float"), Sampler())


@pytest.mark.parametrize("sampler", SAMPLERS, ids=str)
@pytest.mark.parametrize("channel_type", ["float", "unorm_int8"])
def test_half_a_texel_is_wrong_and_a_sixteenth_is_allowed_if_the_sampler_is_inexact(
    sampler, channel_type
):
    layout = layout_of("2d", "rgba", channel_type)

    def off_by(distance):
        shift = np.float32(distance / (layout.sizes[0] if sampler.normalized else 1))
        moved = np.float32([shift, 0, 0, 0])
        return graded_reads(
            layout, sampler, lambda x, at: HostImage(layout, x).read(sampler.bits, at - moved)[0]
        )

    assert off_by(0).exact.all() and off_by(0.5).wrong.any()
    assert off_by(1 / 16).wrong.any() != (sampler.normalized or sampler.is_linear)


@pytest.mark.parametrize(
    ("channel_type", "colour", "stored", "grade"),
    [
        ("unorm_int8", 100.45 / 255, 101, "allowed"),
        ("unorm_int8", 100.35 / 255, 101, "wrong"),
        ("unorm_int8", np.nan, 255, "wrong"),
        ("snorm_int8", -2, -127, "left_open"),
        ("half_float", 1 + 0.9 / 1024, 1, "left_open"),
        ("half_float", 1 + 0.1 / 1024, 1 + 1 / 1024, "wrong"),
        ("half_float", np.inf, 65504, "wrong"),
        ("half_float", 1e-6, 0, "allowed"),
        ("float", 1e-40, 0, "allowed"),
        ("float", -0.0, 0, "wrong"),
        ("unsigned_int8", 300, 255, "exact"),
        ("unsigned_int8", 300, 44, "wrong"),
    ],
)
def test_what_a_write_may_store(channel_type, colour, stored, grade):
    layout = ImageLayout("1d", "r", channel_type, (1,))
    image = HostImage(layout, texels_of(layout))
    colours = np.full((1, 4), colour, COLOURS[layout.type.suffix].dtype).view(np.uint32)
    got = Writes(image, colours).colours_of(np.full((1, 1), stored, layout.type.dtype))
    assert getattr(graded("write", image, [np.uint32([0]), colours], got), grade)[0, 0]


@pytest.mark.parametrize(
    ("texel", "ulps", "grade"), [(77, 1, "allowed"), (77, 3, "wrong"), (255, -1, "wrong")]
)
def test_what_a_normalised_channel_may_give(texel, ulps, grade):
    image = HostImage(ImageLayout("1d", "r", "unorm_int8", (1,)), np.uint8([texel]))
    got = np.float32([[texel / 255, 0, 0, 1]]).view(np.int32) + np.int32([ulps, 0, 0, 0])
    grades = graded("read", image, [np.uint32([Sampler().bits]), np.uint32([0])], got.view("u4"))
    assert getattr(grades, grade)[0, 0]


@pytest.mark.parametrize(("texel", "grade"), [(3e38, "allowed"), (1e38, "wrong")])
def test_a_filter_may_overflow_only_between_huge_texels(texel, grade):
    image = HostImage(ImageLayout("1d", "r", "float", (2,)), np.float32([texel, -texel]))
    operands = [np.uint32([Sampler(filter="linear").bits]), np.float32([1]).view(np.uint32)]
    got = np.float32([[np.nan, 0, 0, 1]]).view(np.uint32)
    assert getattr(graded("read", image, operands, got), grade)[0, 0]
