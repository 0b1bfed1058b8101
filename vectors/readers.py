"""TRANSITION: moved to softfloat.vectors.files.readers."""

from contextlib import contextmanager
from typing import Any

from softfloat.vectors.files import readers


@contextmanager
def reading(*args: Any) -> Any:
    with readers.reading(*args) as source:
        yield source.header, source.cases
