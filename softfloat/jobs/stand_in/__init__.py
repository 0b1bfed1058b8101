"""Stands in for clspv. `job` takes the steps of a build.

clvk starts this once for each program. So only `rewriting` imports NumPy and llvmlite, and it is
itself imported only for a new program that may have sites.
"""
