"""`run` takes every planned case by default, and vector files keep their size."""

import numpy as np

from oracles import programs
from oracles.tools import require_tools
from softfloat import generate, run
from softfloat.model.models import Model


def test_the_default_finds_faults_of_llvms_folder_that_the_first_4096_cases_miss():
    require_tools("opt-19")
    model = Model.of("fma.f16")

    def folded(*values):
        """Folds the cases with a subnormal addend, where the faults are. The rest take too long."""
        operands = [x.view(np.uint16) for x in values]
        results, rows = model(*operands), model.operation.operand.is_subnormal(operands[2])
        results[rows] = programs.results_of_llvms_folder(
            "opt-19", model, [x[rows] for x in operands]
        )
        return results.view(np.float16)

    report = run("fma.f16", function=folded, show=100)
    assert (report.cases, report.code) == (65_536, "the function folded")
    assert len(generate("fma.f16")) == 4096
    assert any(mismatch.index >= 4096 for mismatch in report.first)
