"""Decides whether a result is exact, left open, allowed or wrong, and by how many ULPs.

A result's leeway is the room that OpenCL's bound gives it around the expected value. An offset is
how far the real value lies from the correctly rounded result. A composite is a builtin that is
defined in several rounded steps, such as dot. A computation is what one site does, with its formats
and flags. Traits are what a device reports that decides which results OpenCL allows it.
"""
