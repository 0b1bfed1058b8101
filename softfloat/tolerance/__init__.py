"""Decides whether a result is exact, left open, allowed or wrong, and by how many ULPs."""
