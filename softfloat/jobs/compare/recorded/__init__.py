"""Judges the launches in a folder that `record` wrote. Start at `job.compare_recording`."""
