"""Finds what a rewrite may rely on a device for, and keeps that. `stages` has the method."""
