"""Checks results against the model, finds the causes of mismatches, and explains single cases."""
