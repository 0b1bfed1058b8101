"""Defines the coverage models, classifies cases by them, and reports what the cases cover.

Most tasks cannot happen: a sum that is subnormal is also exact. A task counts as feasible when a
case is known to have it, which is a search's result and no proof. The tests hold that search
against every input, for types of 8 bits and for one operand of 16. Features with a value for each
distance, gap or depth have too many to pair with all others, so pairs use a coarse form of them.
"""

from softfloat.vectors.coverage.report import Coverage

__all__ = ["Coverage"]
