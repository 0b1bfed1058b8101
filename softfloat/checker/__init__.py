"""Judging results: `check`, its causes and reports, and `explain`."""
