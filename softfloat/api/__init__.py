"""Provides the array functions, and handles their operands."""
