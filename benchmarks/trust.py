"""What the same bits cost: a kernel's time with --trust and with --all-ops, over its own.

Times are the least of several launches, on the device's timer. The two rewrites must give the same
bits. FOLDER has kernels, and a kernels.json that describes their launches, as in `kernels`. Where
clang is missing, a kernel's IR is taken from a .ll file beside it.
"""

import json
import math
import os
import shutil
import time
from pathlib import Path

import numpy as np

from benchmarks import common
from softfloat import Rewriter
from softfloat.codegen.ir.source import Source
from softfloat.devices.base import open_device
from softfloat.devices.entry import Entry
from softfloat.devices.launcher import Launcher, Memory
from softfloat.jobs.compare.arguments import Contents
from softfloat.jobs.compare.binding import bind
from softfloat.jobs.trust import trust_in

# For each kind of data, the share of the floats that it changes, and the factor that it gives them.
DATA = {"everyday": (0, 1), "zeros": (0.3, 0), "subnormals": (0.2, 2.0**-126)}


def with_data(value, kind):
    if not isinstance(value, Contents):
        return value
    array, (share, factor) = value.array.copy(), DATA[kind]
    if array.dtype.kind == "f" and share:
        changed = np.random.default_rng(array.size).random(min(array.size, 1000003)) < share
        array[np.resize(changed, array.shape)] *= factor
    return array


def measured(launchers, values, launch, seconds):
    """Returns each form's least time, and the buffers of its first run. The forms take turns."""
    times, outputs = {name: [] for name in launchers}, {}
    sizes = launch["global"], launch["local"]
    for name, launcher in launchers.items():
        for position, buffer in launcher.buffers.items():
            buffer.write(values[position])
        launcher.run(*sizes)
        outputs[name] = [buffer.read(np.uint8) for buffer in launcher.buffers.values()]
    end = time.perf_counter() + seconds
    while len(times["given"]) < 3 or (time.perf_counter() < end and len(times["given"]) < 50):
        for name, launcher in launchers.items():
            if name != "all-ops" or len(times[name]) < 3:
                times[name].append(launcher.run_unchecked(*sizes))
    return {name: min(found) for name, found in times.items()}, outputs


def compiled(device, description, trust, args):
    """Returns a kernel's forms as the device compiles them, and its parameters."""
    path = Path(description["file"])
    is_ir = not (device.has_builtins or shutil.which("clang-15") or shutil.which("clang"))
    source = Source.read_kernel(path.with_suffix(".ll") if is_ir else path, description["entry"])
    read = device.read(source)
    rewrites = {"trust": {"trust": trust}} | ({} if args.quick else {"all-ops": {"all_ops": True}})
    forms = {"given": source}
    for name, options in rewrites.items():
        forms[name] = read.with_ir(Rewriter(read, **options).text(fmuladd=args.fmuladd))
    entry = Entry(source, read.as_ir())
    return {name: device.load(form) for name, form in forms.items()}, entry.parameters


def rows(device, description, trust, args):
    launch, name = description["gpu" if device.unit.is_gpu else "cpu"], description["name"]
    kernels, parameters = compiled(device, description, trust, args)
    values = bind(launch["arguments"], parameters, name, math.prod(launch["global"]), seed=0)
    arguments = [Memory(name, x.array.nbytes) if isinstance(x, Contents) else x for x in values]
    launchers = {form: Launcher(device, kernel, arguments) for form, kernel in kernels.items()}
    for kind in args.data.split(","):
        times, outputs = measured(
            launchers, [with_data(x, kind) for x in values], launch, args.seconds
        )
        pairs = zip(outputs["trust"], outputs.get("all-ops", outputs["trust"]), strict=True)
        assert all(np.array_equal(*pair) for pair in pairs), f"{name} differs on {kind} data"
        own = times["given"]
        yield [
            name,
            description["kind"],
            kind,
            own * 1e3,
            times["trust"] / own,
            times.get("all-ops", math.nan) / own,
        ]


def main():
    parser = common.parser(__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "kernels")
    parser.add_argument("--device", default="host")
    parser.add_argument("--trust", help="a saved survey (default: the device)")
    parser.add_argument("--fmuladd", choices=("fma", "split"))
    parser.add_argument("--kernels", help="their names, with commas (default: all)")
    parser.add_argument("--data", default=",".join(DATA))
    parser.add_argument("--seconds", type=float, default=1, help="to spend on timing each row")
    parser.add_argument("--quick", action="store_true", help="leave --all-ops out")
    args = parser.parse_args()
    trust, device = trust_in(args.trust or args.device), open_device(args.device)
    args.json = args.json and args.json.absolute()
    os.chdir(args.folder)
    found = [
        row
        for description in json.loads(Path("kernels.json").read_text())
        if not args.kernels or description["name"] in args.kernels.split(",")
        for row in rows(device, description, trust, args)
    ]
    print(device.unit.name)
    common.report(
        ["kernel", "bound by", "data", "ms as given", "--trust", "--all-ops"], found, args.json
    )


if __name__ == "__main__":
    main()
