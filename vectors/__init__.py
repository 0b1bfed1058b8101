"""Generates, writes and reads test vectors.

A stream is an operation's numbered cases, and its plan is the stored choice of cases that opens it.
After changing a constructor in `families` or a model in `coverage`, run `python -m
softfloat.vectors.coverage.planner FAMILY` and `vectors/golden/regenerate`, and say in the changelog
that the cases changed.
"""
