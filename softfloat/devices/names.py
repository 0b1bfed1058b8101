"""Lists the kinds of device. It imports nothing, so that the stand-in for clspv starts quickly."""

# Each kind's driver needs this library.
LIBRARIES = {"host": "llvmlite", "opencl": "pyopencl", "vulkan": "vulkan", "cuda": "cuda-bindings"}


def names_device(word: str) -> bool:
    """Tells whether a word of --trust is a device's name, and not a file's."""
    return word.lower().partition(":")[0] in LIBRARIES
