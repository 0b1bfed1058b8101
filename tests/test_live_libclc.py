"""The model against Debian's libclc binaries, on a million hard cases for each operation."""

from functools import cache

import pytest

from softfloat.formats import F32, FLOATS, Float
from softfloat.model import Model
from softfloat.operations import all_operations
from tests.oracles import libclc
from tests.oracles.cases import hard_cases
from tests.support import assert_same_bits, on_each_backend, processor_state, require

OPERATIONS = [operation for operation in all_operations() if operation.function.builtin]


def models(operation, release):
    converts = operation.function.results and operation.operand in FLOATS
    roundings = operation.function.roundings if converts else [None]
    return [Model.of(operation, libclc.PROFILE_OF[release], rounding=r) for r in roundings]


@cache
def compiled(release, library):
    chosen = [operation for operation in OPERATIONS if libclc.library_of(operation) == library]
    return libclc.compile_libclc(release, [m for o in chosen for m in models(o, release)])


@pytest.mark.parametrize("operation", OPERATIONS, ids=str)
def test_a_million_hard_cases(operation):
    require(libclc.available(), "libclc, from .ci/fetch-libclc")
    operands = hard_cases(operation, 1_000_000)
    for release in libclc.PROFILE_OF:
        run = compiled(release, libclc.library_of(operation))
        for keeping in models(operation, release):
            for ftz in {False, operation.operand is F32}:
                model = Model.of(operation, keeping.profile, ftz, keeping.rules.rounding)
                with processor_state(ftz=ftz):
                    theirs = run(keeping, *operands)
                undefined = model.undefined(*operands)
                # Every back end for the arithmetic; the conversions' are held together elsewhere.
                results = (
                    [model(*operands)]
                    if operation.function.results
                    else on_each_backend(lambda m=model: m(*operands))
                )
                for ours in results:
                    if undefined is not None:
                        theirs[undefined] = ours[undefined]
                    assert_same_bits(
                        model, operands, ours, theirs, isinstance(operation.result, Float)
                    )
