"""Makes the table of the largest errors of maths libraries, over all binary32 inputs.

A target is a device, such as opencl, vulkan or cuda, or a C library, such as libm.so.6. With --json,
each finished sweep is saved at once, and the same command later goes on from there. With no target
it prints the table of what is saved.
"""

import json
import time

import softfloat
from benchmarks import common
from softfloat.cli.common import count
from softfloat.devices.base import KINDS
from softfloat.model.operations import FUNCTIONS
from softfloat.reports.accuracy import shown_error
from softfloat.spec.formats import F32
from softfloat.system.files import write_whole
from softfloat.tolerance.allowances import ULPS

UNARY = [
    name
    for name, function in FUNCTIONS.items()
    if function.is_of_library and function.arity == 1 and not function.more_outputs
]
# These devices have a C library, and softfloat's own formulas stand in for what that lacks.
FORMULAS = {"cuda": {"acospi", "asinpi", "atanpi", "tanpi"}}


def swept(target, name, args):
    """Returns what one function's sweep found on a target, or why it could not run."""
    kind = target.partition(":")[0]
    if name in FORMULAS.get(kind, ()):
        return {"absent": f"{target} has no {name}"}
    code = (
        {"device": target, "native": True} if kind in KINDS else {"function": f"{target}:{name}f"}
    )
    options = {"start": args.start, "ftz": target in args.ftz, "workers": args.workers, "show": 0}
    times = [time.perf_counter()]
    try:
        report = softfloat.run(
            f"{name}.f32",
            args.count,
            exhaustive=True,
            progress=lambda _: times.append(time.perf_counter()),
            **code | options,
        ).to_dict()
    except softfloat.SoftfloatError as error:
        return {"error": str(error)}
    keys = ("device", "cases", "mismatches", "max_ulp", "max_ulp_operands", "unmeasured", "notes")
    seconds = {"seconds": times[-1] - times[0], "seconds_to_first_batch": times[1] - times[0]}
    return {key: report[key] for key in keys} | seconds | {"start": args.start}


def cell(found):
    """Returns a sweep's largest error, starred if some results that differ have none."""
    if found.get("max_ulp") is None:
        return "-"
    return shown_error(found["max_ulp"], briefly=True) + ("*" if found["unmeasured"] else "")


def main():
    parser = common.parser(__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET")
    parser.add_argument("--functions", default=",".join(["sqrt", *UNARY]))
    parser.add_argument("--ftz", action="append", default=[], metavar="TARGET", help="it flushes")
    parser.add_argument("--workers", type=count)
    parser.add_argument("--start", type=count, default=0, help="with -n, for a trial on a slice")
    parser.add_argument("-n", type=count, dest="count")
    args = parser.parse_args()
    table = json.loads(args.json.read_text()) if args.json and args.json.exists() else {}
    names, span = args.functions.split(","), (args.start, args.count or 2**32 - args.start)
    for target in args.targets:
        for name in names:
            saved = table.setdefault(target, {}).get(name, {})
            if (saved.get("start"), saved.get("cases")) == span:
                continue
            table[target][name] = found = swept(target, name, args)
            print(target, name, json.dumps(found), flush=True)
            if args.json:
                write_whole(args.json, json.dumps(table, indent=1).encode())
    rows = [
        [name, f"{ULPS[name][F32]:g}", *(cell(table[target].get(name, {})) for target in table)]
        for name in names
    ]
    common.print_table(["Function", "Allowed", *table], rows)


if __name__ == "__main__":
    main()
