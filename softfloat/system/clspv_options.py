"""Reads options as clspv does. It imports nothing, since `pyclspv_command` must start quickly."""

# The value of each of these options of clspv's may be the next word.
_TAKE_A_VALUE = (
    *(
        "o",
        "x",
        "I",
        "D",
        "U",
        "O",
        "arch",
        "cl-std",
        "output-format",
        "spv-version",
        "spv-khr-fma",
    ),
    *("use-native-builtins", "enable-feature-macros", "max-pushconstant-size", "max-ubo-size"),
    *("no-8bit-storage", "no-16bit-storage", "printf-buffer-size", "producer-out-file"),
    *("rounding-mode-rte", "denorm-preserve", "denorm-flush-to-zero"),
)


def parsed(arguments: list[str] | tuple[str, ...]) -> list[tuple[str, str, list[str]]]:
    """Returns the name, the value and the words of each argument. An input file has no name."""
    found, words = [], iter(arguments)
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if word == "-" or word[:1] != "-":
            found.append(("", word, [word]))
        elif name in _TAKE_A_VALUE and not equals and (following := next(words, None)) is not None:
            found.append((name, following, [word, following]))
        elif word[:2] in ("-I", "-D", "-U"):
            found.append((word[1], word[2:], [word]))
        else:
            found.append((name or word, value, [word]))
    return found


def native_names(items: list[str]) -> list[str]:
    """Reads the items of --use-native-builtins. An empty one ends the list."""
    end = items.index("") if "" in items else None
    return [name.removeprefix("__clc_") for name in items[:end]]
