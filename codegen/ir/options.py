"""Sorts a kernel's build options by the compiler that they belong to.

A compiler is not given the options of another. It is given any option that is unknown here, and
its own error then names an option that nobody takes.
"""

from __future__ import annotations

import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from softfloat.errors import SoftfloatError
from softfloat.system.clspv_options import parsed


class OptionKind(Enum):
    """What an option is for, which decides the compilers that are given it."""

    PREPROCESSOR = auto()  # -D, -U and -I
    CONTRACTION = auto()  # -ffp-contract, which reaches compilers other than clang as a pragma
    LANGUAGE = auto()  # OpenCL's options for reading source
    ARITHMETIC = auto()  # OpenCL's options that change results, and so apply to IR too
    HINT = auto()  # OpenCL's options that only a driver has a use for
    CLSPV = auto()
    VENDOR = auto()
    UNKNOWN = auto()


_VENDORS = {"nv": "nvidia", "intel": "intel", "arm": "arm", "amd": "amd", "qcom": "qualcomm"}
_OF_A_VENDOR = re.compile(rf"-(?:cl-)?({'|'.join(_VENDORS)})-.*")
_CLSPV_NAMES = (
    "arch|cl-native-math|cl-arm-(integer-dot-product|non-uniform-work-group-size)|cluster-pod-.*"
    "|constant-args-ubo|decorate-nonuniform|denorm-.*|distinct-kernel-descriptor-sets"
    "|enable-(feature-macros|printf)|fp16|fp64|global-offset.*|hack-.*|images|inline-entry-points"
    "|int8|keep-unused-arguments|long-vector|max-(pushconstant|ubo)-size|module-constants-.*"
    "|no-(8|16)bit-storage|no-dra|no-inline-single|(no-)?vec3-to-vec4|physical-storage-buffers"
    "|pod-(pushconstant|ubo)|printf-buffer-size|(relaxed|std430)-ubo-layout|rewrite-packed-structs"
    "|rounding-mode-rte|spv-.*|uniform-workgroup-size|use-native-builtins|vulkan-memory-model"
    "|work-dim"
)
_PATTERNS = {
    OptionKind.PREPROCESSOR: "-[DUI].+",
    OptionKind.CONTRACTION: "-ffp-contract=(on|off|fast)",
    OptionKind.LANGUAGE: "-cl-(std=.*|single-precision-constant|kernel-arg-info)|-w|-Werror|-g",
    OptionKind.ARITHMETIC: "-cl-(mad-enable|no-signed-zeros|denorms-are-zero|finite-math-only"
    "|unsafe-math-optimizations|fast-relaxed-math|fp32-correctly-rounded-divide-sqrt)",
    OptionKind.HINT: "-cl-(opt-disable|strict-aliasing|uniform-work-group-size|no-subgroup-ifp)",
    OptionKind.CLSPV: f"--?({_CLSPV_NAMES})(=.*)?",
    OptionKind.VENDOR: _OF_A_VENDOR.pattern,
}
# These let a compiler change what the instructions of a trusted rewrite compute.
_RELAXING = re.compile(
    "--?(cl-(mad-enable|no-signed-zeros|denorms-are-zero|finite-math-only|native-math"
    "|unsafe-math-optimizations|fast-relaxed-math)|denorm-flush-to-zero=.*)"
)
ROUNDING_MODE, DENORM_PRESERVE = "rounding-mode-rte", "denorm-preserve"
DENORM_FLUSH = "denorm-flush-to-zero"
# An empty list asks for a device's default mode. clspv has no word for that, and is not given it.
DEFAULT_MODES = (f"-{ROUNDING_MODE}=", f"-{DENORM_PRESERVE}=")
_PRAGMAS = {
    "on": "#pragma OPENCL FP_CONTRACT ON",
    "off": "#pragma OPENCL FP_CONTRACT OFF",
    "fast": "#pragma clang fp contract(fast)",
}


def build_options(options: str | Sequence[str]) -> tuple[str, ...]:
    """Returns build options as words. One string is split as a shell would split it."""
    try:
        return tuple(shlex.split(options) if isinstance(options, str) else options)
    except ValueError as error:
        raise SoftfloatError(f"cannot read the build options {options!r}: {error}") from None


def kind_of(option: str) -> OptionKind:
    """Returns the kind of an option that is one word with its value."""
    matching = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, option, re.S))
    return next(matching, OptionKind.UNKNOWN)


def needs_source(words: Sequence[str]) -> bool:
    """Tells whether any of the options could have no effect on a kernel that is IR already."""
    return bool(
        without_kinds(
            words, OptionKind.ARITHMETIC, OptionKind.HINT, OptionKind.CLSPV, OptionKind.VENDOR
        )
    )


def of_kinds(words: Sequence[str], *kinds: OptionKind) -> list[str]:
    """Returns the options of those kinds, in order, each as one word with its value."""
    return [option for option in _joined(words) if kind_of(option) in kinds]


def without_kinds(words: Sequence[str], *kinds: OptionKind) -> list[str]:
    """Returns the options of all other kinds, in order, each as one word with its value."""
    return [option for option in _joined(words) if kind_of(option) not in kinds]


def values_of(words: Sequence[str], name: str) -> list[str] | None:
    """Returns the items of every `-name=a,b` among the options, or None if there is none."""
    lists = [value for option, value, _ in parsed(tuple(words)) if option == name]
    return [item for items in lists for item in items.split(",") if item] if lists else None


def for_own_kernels(options: str | Sequence[str], kind_of_device: str) -> tuple[str, ...]:
    """Returns the options with which a device is to compile softfloat's own kernels.

    Those of OpenCL C are refused, since they would change what the results must be.
    """
    words = build_options(options)
    if refused := without_kinds(words, OptionKind.CLSPV, OptionKind.VENDOR, OptionKind.UNKNOWN):
        raise SoftfloatError(
            f"{refused[0]} is for a kernel of your own. "
            "softfloat's kernels take only the options of clspv or of a driver"
        )
    if words and kind_of_device in ("host", "cuda"):
        raise SoftfloatError(f"on {kind_of_device}, options apply only to a kernel of your own")
    return words


def without_relaxations(words: Sequence[str]) -> list[str]:
    """Returns the options without those that let a compiler fuse, reorder or flush."""
    return [word for word in words if not _RELAXING.fullmatch(word)]


def _joined(words: Sequence[str]) -> Iterator[str]:
    """Yields each option as one word with its value. The words of an unknown one stay apart."""
    for name, value, (first, *rest) in parsed(tuple(words)):
        whole = first + ("" if len(name) == 1 else "=") + value
        if not value and first.lstrip("-") in ("D", "U", "I", "use-native-builtins"):
            raise SoftfloatError(f"the build option {first} needs a value")
        yield from [whole] if rest and kind_of(whole) is not OptionKind.UNKNOWN else [first, *rest]


def for_driver(words: Sequence[str], platform: str) -> list[str]:
    """Returns the options for an OpenCL driver, given the names of its platform and its vendor."""
    names = re.findall("[a-z]+", platform.lower().replace("advanced micro devices", "amd"))

    def is_taken(option: str) -> bool:
        if kind_of(option) is OptionKind.CLSPV and "clvk" in names:  # it passes them on to clspv
            return option not in DEFAULT_MODES
        owner = _OF_A_VENDOR.fullmatch(option)
        return _VENDORS[owner[1]] in names if owner else kind_of(option) is not OptionKind.CLSPV

    return list(filter(is_taken, _joined(words)))


def as_directives(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns preprocessor lines for the options that only clang reads well, and the other options.

    Drivers and clspv lack -U and -ffp-contract, and split a macro's value at its spaces.
    """
    lines, others = [], []
    changed: set[str] = set()  # once a line sets a macro, later options for it must follow that
    for option in _joined(words):
        name, equals, value = option[2:].partition("=")
        is_awkward = name in changed or re.search(r"""[\s"'\\]""", option)
        if kind_of(option) is OptionKind.CONTRACTION:
            lines.append(_PRAGMAS[value])
        elif option.startswith("-U"):
            lines.append(f"#undef {name}")
            changed.add(name)
        elif option.startswith("-D") and is_awkward:
            lines.append(f"#define {name} {value if equals else 1}")
            changed.add(name)
        else:
            others.append(option)
    return lines, others


@contextmanager
def linked_includes(options: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yields a replacement for each -I option whose folder a compiler would split at a space.

    The replacement names a temporary link to that folder.
    """
    awkward = [x for x in options if x.startswith("-I") and re.search(r"""[\s"'\\]""", x)]
    with tempfile.TemporaryDirectory(prefix="softfloat-") as folder:
        links = {option: Path(folder, f"include-{i}") for i, option in enumerate(awkward)}
        for option, link in links.items():
            link.symlink_to(Path(option[2:]).absolute())
        yield {option: f"-I{link}" for option, link in links.items()}
