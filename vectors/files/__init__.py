"""Reads and writes vector files."""
