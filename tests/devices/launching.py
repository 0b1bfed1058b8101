"""Runs a small kernel on a device, for the tests of devices and of builtins."""

import numpy as np

from oracles.tools import require_tools
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import MODEL, open_device
from tests.support import require_device


def launched(kind, source, arguments, *sizes, options=(), form="cl"):
    """Returns what the kernel leaves in its first buffer. Each array becomes a buffer."""
    require_device("host" if kind == MODEL else kind.partition(":")[0])
    require_tools("clang-15")
    device = open_device(kind)
    given = [device.buffer(a.nbytes) if isinstance(a, np.ndarray) else a for a in arguments]
    for buffer, array in zip(given, arguments, strict=True):
        if buffer is not array:
            buffer.write(array)
    device.load(Source(form, source.encode(), f"k.{form}", options=options)).launch(given, *sizes)
    return given[0].read(arguments[0].dtype).reshape(arguments[0].shape)
