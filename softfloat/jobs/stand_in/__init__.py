"""Stands in for clspv. `job` takes the steps of a build.

clvk starts this once for each program. So only `rewriting` and its parts, `choosing` and `native`,
import NumPy and llvmlite. It is itself imported only for a new program that may have sites.
"""
