"""The array functions, and the handling of their operands."""
