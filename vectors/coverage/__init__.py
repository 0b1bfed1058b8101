"""Defines the coverage models, classifies cases by them, and reports what the cases cover."""

from softfloat.vectors.coverage.report import Coverage

__all__ = ["Coverage"]
