"""Generates, writes and reads test vectors."""
