"""Describes formats, profiles, FPUs and signatures as data, and reads and prints numbers."""
