"""Holds what all reports share: error statistics, wording, JUnit XML and baselines."""
