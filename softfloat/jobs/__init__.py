"""Holds the jobs that use a device: `run` with its sweeps, `survey` and `compare`.

`record` stores an application's launches, `stand_in` takes clspv's place, and `vouching` finds what
a rewrite may trust. These words are used here:

- An oracle is what results are held against. In `compare`, it is the kernel with the model's
  bodies.
- A probe is a kernel that is run only to learn something.
- A snapshot is the contents of a kernel's buffers after one run.
- A fusing says which multiply-adds have one rounding. Contraction is the fusing of a sum and a
  product that are two instructions.
- A record is one execution in a trace, and a finding is a site whose results differ.
- A replay is a run of the model that takes a trace's result wherever it meets the same operands.
- In a steered run of the model, the host changes chosen results. An order is one such change.
- Taming makes generated floats milder, until a kernel's results are not all NaNs.
"""
