"""An OpenCL application on the system's loader. Its arguments name the functions to run.

It calls the C API itself, since libraries hide much of what a recorder must cope with.
"""

import ctypes
import os
import signal
import sys
import threading
from array import array
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

SOURCE = b"""
__kernel void increment(__global float *x) { x[get_global_id(0)] += 1; }
__kernel void kinds(__global float *a, __global float *b, __global float *none, long zero,
                    float scale, __local float *small, __local float *large) {
  size_t i = get_global_id(0);
  a[i] = b[i] * scale + zero + (none ? 100 : 0);
}
__kernel void pixels(read_only image2d_t in, sampler_t s, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, 2 * read_imagef(in, s, at));
}
__kernel void layered(read_only image1d_array_t a, read_only image3d_t b, __global float *x) {}
__kernel void viewed(read_only image1d_buffer_t a, __global float *x) { x[0] = 7; }
__kernel void crash(__global volatile int *none) { *none = 1; }
"""
USE_HOST, COPY_HOST, NO_ACCESS, OUT_OF_ORDER = 8, 32, 512, 1
library = ctypes.CDLL("libOpenCL.so.1")


def cl(name, *arguments):
    """Returns a function's handle, or checks its status. Arguments that are left out are zero."""
    function = getattr(library, f"cl{name}")
    makes = name.startswith(("Create", "Clone", "Link", "SVMAlloc")) and "Kernels" not in name
    function.restype = c_void_p if makes else c_int
    words = [c_size_t(x) if isinstance(x, int) else x for x in (*arguments, *[0] * 9)]
    result = function(*words)
    assert bool(result) == makes, (name, result)
    return c_void_p(result)


def sizes(*values):
    return (c_size_t * len(values))(*(getattr(x, "value", x) for x in values))


def floats(*values):
    return array("f", values).tobytes()


def buffer(data, flags=COPY_HOST, size=None):
    return cl("CreateBuffer", context, flags, size or len(data), data)


def image(kind, shape, data, flags=COPY_HOST, layers=0, pitch=0, of=0):
    description = sizes(kind, *(*shape, 0, 0)[:3], layers, pitch, 0, 0, of)
    return cl("CreateImage", context, flags, (c_int * 2)(0x10B5, 0x10DE), description, data)


def from_source(text):
    return cl("CreateProgramWithSource", context, 1, byref(c_char_p(text)))


def built(program, options=b""):
    cl("BuildProgram", program, 0, 0, options)
    return program


def kernel(name, *arguments, of=None):
    """An integer is the size of an argument that has no value."""
    made = cl("CreateKernel", of or program, name.encode())
    for position, x in enumerate(arguments):
        x = bytes(x) if isinstance(x, c_void_p) else x
        cl("SetKernelArg", made, position, *((x, 0) if isinstance(x, int) else (len(x), x)))
    return made


def launch(made, size=(4,), local=None, offset=None, on=None, after=None, event=0):
    ranges = (sizes(*x) if x else 0 for x in (offset, size, local))
    waits = (1, byref(after)) if after else (0, 0)
    cl("EnqueueNDRangeKernel", on or queue, made, len(size), *ranges, *waits, event)


def show(label, memory, count=4, on=None):
    values = (ctypes.c_float * count)()
    cl("EnqueueReadBuffer", on or queue, memory, 1, 0, 4 * count, values)
    print(label, *values, flush=True)


def arguments():
    whole = buffer(floats(*range(64)))
    part = cl("CreateSubBuffer", whole, 0, 0x1220, sizes(128, 64))
    launch(kernel("kinds", whole, part, 8, bytes(8), floats(2), 8, 64), (4,), (2,), (1,))
    launch(kernel("kinds", whole, whole, bytes(8), bytes(8), floats(3), 8, 64), (4,), (2,), (1,))
    show("arguments", whole)


def host_memory():
    memory = (ctypes.c_float * 4)(1, 2, 3, 4)
    first, second = (buffer(memory, USE_HOST, 16) for _ in range(2))
    launch(kernel("increment", first))
    launch(kernel("increment", buffer(floats(5, 6, 7, 8), COPY_HOST | NO_ACCESS)))
    launch(kernel("kinds", first, second, 8, bytes(8), floats(2), 8, 64), (2,), (2,), (1,))
    show("host_memory", first)


def images():
    memory = floats(*range(16))
    padded = image(0x10F1, (1, 2), memory, USE_HOST, pitch=32)
    hidden = image(0x10F1, (1, 2), bytes(32), COPY_HOST | NO_ACCESS)
    sampler = cl("CreateSampler", context, 0, 0x1131, 0x1140)
    launch(kernel("pixels", padded, sampler, hidden), (1, 2))
    rows = image(0x10F5, (2,), floats(*range(24)), layers=3)
    cube, x = image(0x10F2, (2, 3, 2), floats(*range(48))), buffer(bytes(16))
    cl("EnqueueTask", queue, kernel("layered", rows, cube, x))
    cl("EnqueueTask", queue, kernel("viewed", image(0x10F6, (1,), 0, 0, of=x), x))
    show("images", x)


def shared_memory():
    made = kernel("increment")
    cl("SetKernelArgSVMPointer", made, 0, cl("SVMAlloc", context, 1, 16))
    launch(made)
    cl("Finish", queue)


def repeats():
    x = buffer(bytes(16))
    for _ in range(10):
        launch(kernel("increment", x))
    launch(kernel("kinds", x, x, 8, bytes(8), floats(2), 8, 64), (2,), (2,), (1,))
    show("repeats", x)


def threads():
    """Each thread works on its own quarter of one buffer, and also overwrites it."""
    x = buffer(bytes(64))

    def work(start):
        own = cl("CreateCommandQueue", context, device, OUT_OF_ORDER)
        made, event = kernel("increment", x), c_void_p()
        for step in range(5):
            values = floats(*[10 * step] * 4)
            cl("EnqueueWriteBuffer", own, x, 0, 4 * start, 16, values, 0, 0, byref(event))
            launch(made, offset=(start,), on=own, after=event)
            cl("Finish", own)
        cl("ReleaseCommandQueue", own)

    workers = [threading.Thread(target=work, args=(4 * i,)) for i in range(4)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
    show("threads", x, 16)


def user_event():
    x, gate = buffer(bytes(16)), cl("CreateUserEvent", context)
    made = kernel("increment", x)
    launch(made)  # the event holds nothing back yet
    launch(made, after=gate)
    launch(made)
    cl("SetUserEventStatus", gate, 0)
    launch(made)
    show("user_event", x)


def callback():
    """The driver's own thread enqueues a command, while the next launch is being recorded."""
    x, other, event, done = buffer(bytes(16)), buffer(bytes(16)), c_void_p(), threading.Event()
    gate, second = cl("CreateUserEvent", context), cl("CreateCommandQueue", context, device)

    @ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p)
    def notify(_, status, data):
        done.wait(0.05)
        cl("EnqueueCopyBuffer", second, x, other, 0, 0, 16)
        print("callback", status, data, flush=True)
        done.set()

    cl("EnqueueFillBuffer", queue, x, floats(5), 4, 0, 16, 1, byref(gate), byref(event))
    cl("SetEventCallback", event, 0, notify, 42)
    cl("SetUserEventStatus", gate, 0)
    launch(kernel("increment", x))
    done.wait()
    show("callback", x)


def children():
    if not (child := os.fork()):
        os.execv(sys.executable, [sys.executable, __file__, "once"])
    os.waitpid(child, 0)
    once()


def large():
    once(size=2 << 20)


def cloned():
    kernels, made = (c_void_p * 1)(), built(from_source(SOURCE.split(b"\n")[1]))
    cl("CreateKernelsInProgram", made, 1, kernels)
    cl("SetKernelArg", kernels[0], 0, 8, bytes(buffer(bytes(16))))
    launch(cl("CloneKernel", kernels[0]))


def once(of=None, size=16):
    launch(kernel("increment", x := buffer(bytes(size)), of=of))
    show("once", x)


def closed_files():
    os.closerange(3, 1024)
    opened = [open("opened", "ab") for _ in range(200)]  # noqa: PTH123, SIM115
    once()  # its program was built before
    once(built(from_source(SOURCE)))
    print(len(opened), Path("opened").stat().st_size)


def headers():
    text = b'#include "own.h"\n#include "%b/whole.h"\n' % os.fsencode(Path.cwd())
    text += b"#if defined(__IMAGE_SUPPORT__) && !defined(ABSENT)\n"
    text += b"__kernel void increment(__global float *x) { x[0] = A + B + C; }\n#endif\n"
    once(built(from_source(text), b"-I lib -D C=4"))


def parts():
    texts = [
        b'#include "f.h"\n__kernel void increment(__global float *x) { x[0] = f(1); }',
        b'#include "f.h"\nfloat f(float x) { return x + STEP; }',
    ]
    header, programs = from_source(b"#define STEP 2\nfloat f(float);"), [*map(from_source, texts)]
    for part in programs:
        cl("CompileProgram", part, 0, 0, b"", 1, byref(header), byref(c_char_p(b"f.h")))
    once(cl("LinkProgram", context, 0, 0, b"", 2, sizes(*programs)))


def own_cache():
    if not (path := Path("binary")).exists():
        cl("GetProgramInfo", program, 0x1165, 8, size := sizes(0))
        binary = ctypes.create_string_buffer(size[0])
        cl("GetProgramInfo", program, 0x1166, 8, sizes(ctypes.addressof(binary)))
        path.write_bytes(binary)
    data = path.read_bytes()
    parts = byref(device), sizes(len(data)), byref(c_char_p(data))
    once(built(cl("CreateProgramWithBinary", context, 1, *parts)))


def crash():
    launch(kernel("crash", 8), (1,))
    cl("Finish", queue)


def kill_recorder():
    os.kill(os.getppid(), signal.SIGKILL)


platform, device = c_void_p(), c_void_p()
cl("GetPlatformIDs", 1, byref(platform))
cl("GetDeviceIDs", platform, 0xFFFFFFFF, 1, byref(device))
context = cl("CreateContext", 0, 1, byref(device))
queue, program = cl("CreateCommandQueue", context, device), built(from_source(SOURCE))
for name in sys.argv[1:]:
    globals()[name]()
