"""Finds what a rewrite may rely on a device for, by the route that a rewritten kernel takes.

Each operation is tried alone, which gives its level. Then come the `traps`, which can only lower
it. Last, the traps go through the trusted rewrite itself, and must give the model's very bits.

All that is in the device's default modes, since a user's clspv may ask for no other. On Vulkan,
each operation is rewritten once more, in the modes that clvk asks for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from softfloat.codegen.ir.options import DEFAULT_MODES
from softfloat.devices.base import parse_device
from softfloat.devices.launcher import cached_device
from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError
from softfloat.jobs.vouching import kernel, traps
from softfloat.jobs.vouching.trials import Trial
from softfloat.jobs.vouching.voucher import Voucher
from softfloat.spec.formats import I32, I64, U64, Float, Format
from softfloat.spec.trust import Level, Trust

LAUNCHES = 5  # of each operation alone: one of mixed cases, and then all the planned vectors
# A failed trap is blamed on the first of these that it uses, since without that it is no trap.
_SUSPECTS = (
    ("select",),
    ("div", "sqrt"),
    ("fneg", "fabs"),
    ("rint", "floor", "ceil", "trunc"),
    ("convert",),
    ("eq", "lt", "le"),
    ("fma",),
    ("mul",),
    ("add", "sub"),
)
Grading = Callable[[str, Sequence[Trial]], list[Level]]  # takes the device's name first


def vouch(pool: Pool, device: str) -> Voucher:
    """Tries a device, and returns what may be relied on. One that takes no IR is refused."""
    lacks = pool.call(f"the {device} driver", _lacking, device)
    unusable = lacks | ({U64} if I64 in lacks else set())
    alone, tempting, built = (
        [trial for trial in listed() if unusable.isdisjoint(trial.formats)]
        for listed in (traps.operations, traps.traps, traps.arithmetic)
    )
    levels = frozenset((name, Level.EXACT) for x in (*alone, *tempting) for name in x.operations)
    voucher = Voucher(Trust(levels, lacks))
    thoroughly = partial(kernel.as_written, launches=LAUNCHES, known=None)
    for trial, level in _failures(pool, device, alone, thoroughly).items():
        voucher = voucher.lowered(trial.operations, level, str(trial))
    tempting = [x for x in tempting if min(map(voucher.trust.level, x.operations)) >= Level.NORMAL]
    voucher = _after_traps(pool, device, tempting, voucher)
    voucher = _after_rewrites(pool, device, [*built, *tempting], voucher, DEFAULT_MODES)
    if parse_device(device)[0] == "vulkan":
        voucher = _after_rewrites(pool, device, alone, voucher, ())
    return voucher


def _lacking(device: str) -> frozenset[Format]:
    return cached_device(device).lacks


def _after_traps(pool: Pool, device: str, trials: Sequence[Trial], voucher: Voucher) -> Voucher:
    """Lowers the levels that the traps disprove, unless hiding a trap's constants is enough."""
    grade = partial(kernel.as_written, launches=1, known=voucher.trust)
    failed = _failures(pool, device, trials, grade)
    if hidden := [trial._replace(hides_constants=True) for trial in failed if trial.constants]:
        failed = {trial: level for trial, level in failed.items() if not trial.constants}
        failed |= _failures(pool, device, hidden, grade)
        voucher = replace(voucher, trust=replace(voucher.trust, folds_constants=True))
    known = voucher.trust
    for trial, level in failed.items():
        voucher = _blaming(voucher, _suspects(trial, known), level, str(trial))
    return voucher


def _after_rewrites(
    pool: Pool, device: str, trials: Sequence[Trial], voucher: Voucher, options: tuple[str, ...]
) -> Voucher:
    """Lowers levels until the trusted rewrite of every trial gives the model's bits."""
    while True:
        known = voucher.trust
        failed = _failures(
            pool, device, trials, partial(kernel.as_rewritten, trust=known, options=options)
        )
        if not failed:
            return voucher
        for trial in failed:
            if not (suspects := _suspects(trial, known)):
                raise SoftfloatError(f"{device} cannot be trusted: {trial} fails even in integers")
            voucher = voucher.lowered(suspects, Level.NONE, f"{trial}, once rewritten")


def _blaming(voucher: Voucher, suspects: list[str], level: Level, reason: str) -> Voucher:
    """Lowers the suspects of a failed trap. A division or a root still serves as an estimate."""
    if level < Level.NORMAL:
        level = Level.CLOSE if suspects[0].startswith(("div", "sqrt")) else Level.NONE
    return voucher.lowered(suspects, level, reason)


def _suspects(trial: Trial, known: Trust) -> list[str]:
    """Returns the operations to blame for a failed trial, among those that still have a level.

    If its own have none, the rewrite has built them from others: of its format, or of any.
    """
    trusted = [name for name, _ in known.levels]
    steps = ([name for name in x.operations if name in trusted] for x in trial.expression.parts())
    own = list(filter(None, steps))
    cancellations = [x for x in trial.operations if x.startswith("cancel") and x in trusted]
    ranked_steps = [step for group in _SUSPECTS for step in own if step[0].split(".")[0] in group]
    of_its_format = [name for name in trusted if name.endswith(trial.format.name)]
    tiers = (cancellations, *ranked_steps, of_its_format, trusted)
    return next(filter(None, tiers), [])


def _failures(
    pool: Pool, device: str, trials: Sequence[Trial], grade: Grading
) -> dict[Trial, Level]:
    """Runs the trials, with a kernel for each format. Returns the levels that are not EXACT."""
    groups = defaultdict[Format, list[Trial]](list)
    for trial in trials:
        groups[_main_format(trial)].append(trial)
    task = partial(_graded, device, grade)
    levels = chain.from_iterable(pool.map(task, groups.values(), len(groups)))
    graded = zip(chain.from_iterable(groups.values()), levels, strict=True)
    return {trial: level for trial, level in graded if level < Level.EXACT}


def _main_format(trial: Trial) -> Format:
    return next(x.format for x in trial.expression.parts() if isinstance(x.format, Float))


def _graded(device: str, grade: Grading, pool: Pool, trials: Sequence[Trial]) -> list[Level]:
    """Grades a group of trials. If it does not run, each half is tried, and a single one fails."""
    try:
        return pool.call("the compiler or driver", grade, device, trials)
    except SoftfloatError:
        if error := _error_in_copying(pool, device, I32):
            raise SoftfloatError(
                f"{device} cannot be trusted, since it runs no rewritten kernel: {error}"
            ) from None
    if len(trials) == 1 or _error_in_copying(pool, device, _main_format(trials[0])):
        return [Level.NONE] * len(trials)
    halves = trials[: len(trials) // 2], trials[len(trials) // 2 :]
    return [level for half in halves for level in _graded(device, grade, pool, half)]


def _error_in_copying(pool: Pool, device: str, fmt: Format) -> SoftfloatError | None:
    """Returns the error of a kernel that only copies values of that format, if it has one."""
    try:
        pool.call("the compiler or driver", kernel.as_written, device, [Trial("a", fmt)], 1, None)
    except SoftfloatError as error:
        return error
    return None
