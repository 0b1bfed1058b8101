"""Formats, profiles, FPUs and signatures, as data, and numbers as text."""
