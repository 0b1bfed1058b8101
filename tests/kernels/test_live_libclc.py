"""The model against Debian's libclc binaries, on hard cases of each operation."""

from functools import cache

import pytest

from oracles import libclc
from oracles.cases import hard_cases
from oracles.processor import processor_state
from oracles.tools import require
from softfloat.model.models import Model
from softfloat.model.operations import all_operations
from softfloat.spec.formats import Float
from tests.support import IS_THOROUGH, assert_same_bits, sampled

OPERATIONS = sampled(filter(libclc.has, all_operations()))
CASES = 1_000_000 if IS_THOROUGH else 100_000


def models(operation, release):
    roundings = operation.builtin_roundings
    return {Model.of(operation, libclc.PROFILE_OF[release], rounding=r) for r in roundings}


@cache
def compiled(release, library):
    chosen = [operation for operation in OPERATIONS if libclc.library_of(operation) == library]
    wanted = [model for operation in chosen for model in models(operation, release)]
    return libclc.compile_libclc(release, wanted, level=1, attributes="optsize")


@pytest.mark.parametrize("operation", OPERATIONS, ids=str)
def test_hard_cases(operation):
    require(libclc.available(), "libclc, from .ci/fetch-libclc")
    # libclc's half fma is one instruction, which x86-64 emulates slowly.
    operands = hard_cases(operation, CASES // 20 if str(operation) == "fma.f16" else CASES)
    for release in libclc.PROFILE_OF:
        run = compiled(release, libclc.library_of(operation))
        for keeping in models(operation, release):
            for ftz in {False, operation.may_flush}:
                model = Model.of(operation, keeping.profile, ftz, keeping.rules.rounding)
                with processor_state(ftz=ftz):
                    theirs = run.results(keeping, *operands)
                compare(model, operands, theirs)


def compare(model, operands, theirs):
    """On the default back end. The others are held against it elsewhere."""
    ours, undefined = model.results(*operands), model.undefined(*operands)
    if undefined is not None:
        theirs[0][undefined] = ours[0][undefined]
    assert_same_bits(model, operands, ours[0], theirs[0], isinstance(model.operation.result, Float))
    for our_other, their_other in zip(ours[1:], theirs[1:], strict=True):
        assert_same_bits(model, operands, our_other, their_other)
