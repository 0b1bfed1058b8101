"""Reads the failure logs of other test suites, and says who is at fault."""
