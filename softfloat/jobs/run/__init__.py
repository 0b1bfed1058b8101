"""Runs one operation on a device or in a user's function, and checks its results."""
