"""Runs any kernel on a device, and compares its buffers with the model's.

`job` takes the steps in order. `preparation` makes the arguments, a `Bench` runs the kernel and
keeps its buffers in a `Store`, `oracle` says what they must hold, `stability` looks for faults in
the kernel itself, `differences` measures, and `judgement` and `blame` find the sites.
"""
