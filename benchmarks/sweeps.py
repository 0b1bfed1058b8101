"""Times `softfloat run` as a whole process: starting, compiling, generating, running and judging.

Words that it does not know go to `run`, as in: --device cuda -n 2^40
"""

import json
import os
import subprocess
import sys
import time

from benchmarks import common


def timed(words, path=None):
    folders = filter(None, [path, os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    command = [sys.executable, "-P", "-m", "softfloat", "run", *words, "--json"]
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    seconds, report = time.perf_counter() - start, json.loads(done.stdout)
    if "error" in report:
        sys.exit(done.returncode)
    return report, seconds


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--operations", default="fma.f32,fmod.f32")
    parser.add_argument(
        "--peer", metavar="FOLDER", help="another release, from pip install --target"
    )
    args, words = parser.parse_known_args()
    titles, rows = (
        [
            "Operation",
            "Release",
            "Device",
            "Cases",
            "Mismatches",
            "Seconds",
            "Billions a second",
            "Notes",
        ],
        [],
    )
    for operation in args.operations.split(","):
        for release, path in {"this": None, **({"peer": args.peer} if args.peer else {})}.items():
            report, seconds = timed([operation, *words], path)
            counts = [report[key] for key in ("device", "cases", "mismatches")]
            rate = report["cases"] / seconds / 1e9
            rows.append([operation, release, *counts, seconds, rate, " ".join(report["notes"])])
    common.print_table(titles, rows)
    if args.json:
        args.json.write_text(json.dumps([dict(zip(titles, row, strict=True)) for row in rows]))


if __name__ == "__main__":
    main()
