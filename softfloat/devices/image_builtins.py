"""Writes the image builtins of `host` and of the model, which call the functions in `texels`.

There, an image is the address of its descriptor, and a sampler is a pointer that holds its bits.
"""

from __future__ import annotations

from softfloat.codegen.builtins.images import SAMPLER_CONSTANT, ImageBuiltin, image_builtin
from softfloat.codegen.ir.builder import Builder, Callee, constant
from softfloat.codegen.ir.module import ParsedFunction
from softfloat.codegen.ir.types import INT, NOTHING, VOID, Type, Value, pointer
from softfloat.devices import host_driver
from softfloat.devices.texels import DESCRIPTOR, FLOATS, INTS, ROW, Status, load_field, store_field
from softfloat.spec.images import KINDS, NO_SAMPLER

SUFFIXES = ("f", "i", "ui")  # a descriptor holds its channel type's position here
# What stops a kernel. An access stops with the number that was noted for it, plus a position here.
MISUSES = (
    "{} does not go with this image's channel type, so OpenCL leaves the result undefined",
    "{} writes outside its image, which OpenCL leaves undefined. Is it too small for this range?",
    "{} cannot take this sampler, so OpenCL leaves the result undefined: whole coordinates need "
    "one that is nearest and not normalized, integers one that is nearest, and repeating "
    "needs normalized coordinates",
)
_NOTED = Value(pointer(), "@softfloat.image_access")
_EXTENTS = {"width": 0, "height": 1, "depth": 2, "array_size": 3}
_CODES = {"channel_order": "order", "channel_data_type": "channel_type"}


def note_access() -> Callee:
    """Writes the function that takes the number of the next access's first error."""
    builder = Builder()
    builder.store(builder.parameter(INT), _NOTED)
    builder.variable(_NOTED, "internal", "i32 0")
    return builder.define("softfloat.note_image_access", linkage="internal")


def stand_in(declared: ParsedFunction) -> Callee | None:
    """Returns the function that takes the place of an image builtin, and None for any other."""
    builtin, builder = image_builtin(declared.name), Builder()
    if not builtin and declared.name != SAMPLER_CONSTANT:
        return None
    first, *others = (builder.parameter(plain(x.type)) for x in declared.signature.operands)
    result = plain(declared.signature.type or VOID)
    if builtin is None:
        value = builder.cast("inttoptr", first, result)
    elif builtin.suffix:
        value = _access(
            builder, builtin, builder.cast("addrspacecast", first, pointer()), others, result
        )
    elif not (value := _query(builder, builtin, first, result)).name:
        return None
    return builder.define(f"stand_in.{declared.name}", value, "", "internal", "alwaysinline")


def plain(kind: Type) -> Type:
    """Returns a pointer for the type of a handle, which only SPIR-V's back end knows."""
    return pointer() if kind.element.startswith("target(") else kind


def _query(builder: Builder, builtin: ImageBuiltin, image: Value, result: Type) -> Value:
    """Answers a builtin such as get_image_width, or returns `NOTHING` for an unknown one."""
    name = builtin.name.removeprefix("get_image_")
    if name in _CODES:
        return load_field(builder, INT, image, DESCRIPTOR, _CODES[name])
    extent = builder.lanes(load_field(builder, INTS, image, DESCRIPTOR, "extent"))
    if name == "dim":
        return builder.gathered([*extent[:3], constant(INT, 0)][: result.lanes], result.lanes)
    return builder.resized(extent[_EXTENTS[name]], result) if name in _EXTENTS else NOTHING


def _access(
    builder: Builder, builtin: ImageBuiltin, image: Value, operands: list[Value], result: Type
) -> Value:
    """Reads or writes one texel. `operands` are any sampler, the coordinates, and any colour."""
    row = builder.emit(pointer(), f"alloca [{ROW.itemsize} x i8], align 4")
    sampler = constant(INT, NO_SAMPLER)
    if builtin.has_sampler:
        sampler = builder.cast("ptrtoint", operands.pop(0), INT)
    kind, given = KINDS[builtin.kind], builder.lanes(operands[0])
    zero = Value(given[0].type, "zeroinitializer")
    layer = given[kind.axes] if kind.is_array else zero
    coordinates = builder.gathered([*[*given[: kind.axes], zero, zero][:3], layer], 4)
    store_field(builder, coordinates, row, "coordinates")
    colour = FLOATS if builtin.channel_suffix == "f" else INTS
    if builtin.writes:
        store_field(builder, builder.resized(operands[1], colour), row, "colour")

    suffix = load_field(builder, INT, image, DESCRIPTOR, "suffix")
    _stop_if(builder, builder.binary("icmp ne", suffix, SUFFIXES.index(builtin.channel_suffix)), 0)
    name = "write" if builtin.writes else "sample" if coordinates.type.has_float else "fetch"
    function = load_field(builder, pointer(), image, DESCRIPTOR, name)
    builder.call(Callee(function.name), [image, sampler, row, constant(INT, 1)])
    # A read outside the image gives a value that the kernel may never use, so it goes on.
    misuse = int(Status.OUTSIDE if builtin.writes else Status.BAD_SAMPLER)
    status = load_field(builder, INT, row, ROW, "status")
    _stop_if(builder, builder.binary("icmp eq", status, misuse), misuse)
    if builtin.writes:
        return NOTHING
    return builder.resized(load_field(builder, colour, row, ROW, "colour"), result)


def _stop_if(builder: Builder, condition: Value, misuse: int) -> None:
    with builder.when(condition):
        host_driver.stop(builder, builder.binary("add", builder.load(INT, _NOTED), misuse))
    builder.variable(_NOTED, "internal", "i32 0")
