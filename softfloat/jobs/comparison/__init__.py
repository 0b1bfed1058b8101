"""Runs any kernel on a device, and compares its buffers with the model's.

`arguments` and `words` make the kernel's arguments, a `Bench` runs it and keeps the buffers in a
`Store`, `oracle` says what they must hold, `differences` measures, and `blame` finds the sites.
"""
