"""Gating CI on any report: what got worse since a baseline, and JUnit XML."""
