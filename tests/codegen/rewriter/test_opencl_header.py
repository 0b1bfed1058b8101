"""--all-ops replaces each arithmetic builtin that clang's own header of OpenCL C declares."""

import re

import pytest

from oracles.tools import require_tools, tool
from softfloat.codegen.builtins.spellings import plain_name
from softfloat.codegen.rewriter import Rewriter
from tests.support import IS_THOROUGH

CLANG = ["clang-15", "-target", "spir64", "-cl-no-stdinc", "-w", "-x", "cl", "-o", "-"]
PROTOTYPE = re.compile(r"^(\w+) (\w+) ?\(([^;]*)\);", re.M)
# The results of these depend on other work-items or on an image, or the builtins are a vendor's.
BEYOND_ONE_WORK_ITEM = re.compile(r"(sub|work)_group_|atomic_fetch_|(read|write)_image|amd_")
MOVING = "atomic_|async_|intel_sub_group_shuffle|prefetch|(bit)?select|shuffle|v(load|store)\\d*$"


def prototypes(standard):
    """Returns the result, the name and the parameters of each builtin that has a float."""
    header = tool(*CLANG, standard, "-E", "-P", "-", input=b"#include <opencl-c.h>").decode()
    plain = re.sub(r"( *__attribute__\(\(\w+\)\))+ *", " ", header)
    found = PROTOTYPE.findall(re.sub("(?m)^ +", "", plain))
    return header, [x for x in found if re.search("float|double|half", x[0] + x[2])]


def caller(number, result, name, parameters):
    """Returns a function that hands its parameters on to the builtin."""
    kinds = [
        re.sub(r"(?<=[ *])(?!image|float|double|half)\w+$", "", x.strip())
        for x in parameters.split(",")
    ]
    names = [f"x{position}" for position in range(len(kinds))]
    listed = ", ".join(map("{} {}".format, kinds, names))
    return f"{result} f{number}({listed}) {{ return {name}({', '.join(names)}); }}"


@pytest.mark.parametrize("standard", ["-cl-std=CL1.2", "-cl-std=CL2.0"])
def test_no_arithmetic_builtin_is_left_alone(standard):
    require_tools("clang-15")
    header, builtins = prototypes(standard)
    declared = set(re.findall(r"(?m)^(?:float|double|half)\d* .*?(\w+) ?\([^(]*\);", header))
    assert {"exp", "dot", "nan", "native_powr"} <= declared <= {x[1] for x in builtins}
    builtins = [x for x in builtins if not BEYOND_ONE_WORK_ITEM.match(x[1])]
    builtins = [x for x in builtins if not re.match(MOVING, x[1])]
    if "2.0" in standard:  # it differs only in its generic pointers
        builtins = [x for x in builtins if "*" in x[2]]
    else:  # the conversions differ only in their numbers of lanes
        builtins = [x for x in builtins if not re.match(r"convert_[a-z]+(2|4|8|16)", x[1])]
    callers = [caller(number, *builtin) for number, builtin in enumerate(builtins)]
    pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
    source = "\n".join([header, pragma, *callers]).encode()
    text = tool(*CLANG, standard, "-S", "-emit-llvm", "-O0", "-", input=source).decode()
    rewriter = Rewriter(text, all_ops=True)
    assert [str(site) for site in rewriter.unmodelled] == []
    if IS_THOROUGH:  # printing every body takes many seconds
        assert rewriter.rewrite().totals == {"rewritten": len(builtins), "kept": 0, "unhandled": 0}
    assert [plain_name(site.what) for site in rewriter.sites] == [x[1] for x in builtins]
    assert {"sincos", "lgamma_r", "vstore_half3_rtz"} <= {x[1] for x in builtins}
