"""Moved to logs/verdicts.py."""

from softfloat.checker.logs.verdicts import explain_log

__all__ = ["explain_log"]
