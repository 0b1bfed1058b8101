"""Running kernels on devices, and checking what they give."""
