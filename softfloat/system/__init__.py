"""Reads and writes files safely, and handles signals."""
