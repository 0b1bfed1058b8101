"""Holds --trust on a device against --all-ops on the host, on random kernels, bit for bit.

The device `flushing` is the host, set to flush subnormals. Besides a device or a saved survey,
--trust takes a level for all operations: exact, normal, close (normal, with an approximate division
and root, and constants folded wrongly) or unfused (close, with no fma). With `none`, the kernels run
as they are given.
"""

import argparse
import sys

from benchmarks import common, random_kernels  # children find a function by its module's real name
from oracles.random_kernels import FLUSHING, TRUSTS, RandomKernel, failure
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.trust import trust_in
from softfloat.spec.formats import F16, F32, F64

FORMATS = {fmt.name: fmt for fmt in (F16, F32, F64)}


def seeds(text):
    first, _, end = text.partition(":")
    if not (found := range(int(first), int(end or int(first) + 1))) or found.start < 0:
        raise ValueError(text)
    return found


def formats(text):
    if not FORMATS.keys() >= set(names := text.split(",")):
        raise ValueError(text)
    return [FORMATS[name] for name in names]


def seed_failure(seed, trust, args):
    return failure(RandomKernel.of(seed, args.formats), args.device, trust, args.fmuladd)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default=FLUSHING)
    parser.add_argument("--trust", help="default: the device, or normal for flushing")
    parser.add_argument("--seeds", type=seeds, default="0:100", metavar="FIRST:END")
    parser.add_argument("--formats", type=formats, default="f32,f64", help="of f16, f32 and f64")
    parser.add_argument("--fmuladd", choices=("fma", "split"))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each seed")
    parser.add_argument("--brief", action="store_true", help="do not print the failing kernels")
    args = parser.parse_args()
    word = args.trust or ("normal" if args.device == FLUSHING else args.device)
    try:
        trust = None if word == "none" else TRUSTS.get(word) or trust_in(word)
    except SoftfloatError as error:
        parser.error(str(error))

    def tried(pool, seed):
        try:
            return pool.call(
                "the rewrite or its run", random_kernels.seed_failure, seed, trust, args
            )
        except SoftfloatError as error:
            return f"error: {error}"

    failed = []
    common.show_checkout_to_children()
    with Pool(args.jobs, args.timeout) as pool:
        for seed, found in zip(args.seeds, pool.map(tried, args.seeds, 8 * args.jobs), strict=True):
            if found:
                failed.append(seed)
                kernel = "" if args.brief else RandomKernel.of(seed, args.formats).source.text
                print(f"seed {seed}: {found}\n{kernel}", flush=True)
    print(f"{len(failed)} of {len(args.seeds)} seeds failed on {args.device}", *failed)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
