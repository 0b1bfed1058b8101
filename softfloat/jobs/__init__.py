"""What is done with devices: running operations, sweeping their inputs, comparing kernels."""
