"""Holds the jobs that use a device: `run` with its sweeps, `survey` and `compare`."""
