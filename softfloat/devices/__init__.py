"""Drivers, and compiling a kernel for each. They know no operation."""
