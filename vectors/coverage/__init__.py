"""The coverage models, their classifier, and a report of what some cases cover."""

from softfloat.vectors.coverage.report import Coverage

__all__ = ["Coverage"]
