"""Derives the cases that are stored for the maths library. Only the planner runs this."""
