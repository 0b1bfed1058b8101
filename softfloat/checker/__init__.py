"""Checks results against the model, finds the causes of mismatches, and explains single cases.

A candidate is a profile or a rounding mode that has given every result so far. A hypothesis is one
way in which a device might be wrong, with a test for it, and a cause is its name in a report. One
that explains every mismatch is named for all of them. Otherwise the one that explains more goes
first. libclc's faults go first if a libclc profile gives every result, and last if none does.
"""
