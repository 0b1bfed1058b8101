"""Runs any kernel on a device, and says whether it is identical to the model, allowed or wrong.

Start at `job.compare`, and then read `verdict`. docs/architecture.md names the module of each step.
Between the steps, `jobs.store` keeps the buffers and the traces in temporary files.
"""
