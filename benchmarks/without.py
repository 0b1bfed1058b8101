"""What it costs to do without doubles: a kernel's time with --without f64, over its own.

Times are the least of several launches, on the device's timer. The mismatches are those of
`compare --without f64` at the kernel's smaller launch. FOLDER has kernels that use doubles, and a
kernels.json that describes their launches, as in `kernels`.
"""

import json
import math
import os
from pathlib import Path

import numpy as np

import softfloat
from benchmarks import common
from benchmarks.trust import measured
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import open_device
from softfloat.devices.entry import Entry
from softfloat.devices.launcher import Launcher, Memory
from softfloat.jobs.compare.arguments import Contents
from softfloat.jobs.compare.binding import bind
from softfloat.spec.trust import Trust

# A trusted device that lacks only doubles keeps them in 64-bit integers.
FORMS = {"pairs": {"without": "f64"}, "int64": {"without": "f64", "trust": Trust()}}


def compared(description, device_name):
    launch = description["cpu"]
    return softfloat.compare(
        description["file"],
        launch["arguments"],
        launch["global"],
        launch["local"],
        entry=description["entry"],
        device=device_name,
        without="f64",
        nan_bits=True,
    )


def prepared(device, description, launch):
    """Returns a launcher for each form of a kernel, and the values of its arguments."""
    source = Source.read_kernel(description["file"], description["entry"])
    read = device.read(source)
    forms = {"given": source}
    for name, options in FORMS.items():
        forms[name] = read.with_ir(softfloat.Rewriter(read, **options).text())
    parameters, name = Entry(source, read.as_ir()).parameters, description["name"]
    values = bind(launch["arguments"], parameters, name, math.prod(launch["global"]), seed=0)
    arguments = [Memory(name, x.array.nbytes) if isinstance(x, Contents) else x for x in values]
    launchers = {form: Launcher(device, device.load(x), arguments) for form, x in forms.items()}
    return launchers, [x.array if isinstance(x, Contents) else x for x in values]


def timed(launchers, values, launch, seconds):
    """Returns the milliseconds of the kernel as given, and how many times that each form takes."""
    times, outputs = measured(launchers, values, launch, seconds)
    assert all(map(np.array_equal, outputs["pairs"], outputs["int64"])), "the two forms differ"
    return [times["given"] * 1e3, *(times[form] / times["given"] for form in FORMS)]


def main():
    parser = common.parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="vulkan")
    parser.add_argument("--seconds", type=float, default=1, help="to spend on timing each row")
    args = parser.parse_args()
    device, rows = open_device(args.device), []
    args.json = args.json and args.json.absolute()
    os.chdir(args.folder)
    for description in json.loads(Path("kernels.json").read_text()):
        launch = description["gpu" if device.unit.is_gpu else "cpu"]
        times = timed(*prepared(device, description, launch), launch, args.seconds)
        rows.append([description["name"], compared(description, args.device).mismatches, *times])
    print(device.unit.name)
    common.report(["kernel", "mismatches", "ms as given", *FORMS], rows, args.json)


if __name__ == "__main__":
    main()
