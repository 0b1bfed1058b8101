"""Calls a user's own function in place of a kernel."""
