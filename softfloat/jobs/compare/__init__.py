"""Runs any kernel on a device, and compares its buffers with the model's.

Start at `job.compare`, which takes these steps in order:

1. `workload` binds the arguments to the kernel (`binding`, `arguments`, `generated_values`).
2. `oracle` runs the kernel with the model's arithmetic, which gives the expected buffers.
   `kernel_checks` looks for faults of the kernel itself, such as a race.
3. `runner` runs the kernel on the device, or `offline` reads results that were dumped elsewhere.
4. `diagnosis` finds how the device fuses, and `blame` finds the sites that make it differ.
5. `reporting` has `differences` count the mismatches, and fills in a `report.Comparison`.

The verdict is `Comparison.ok`. Between the steps, `store` keeps the buffers in temporary files.
"""
