"""What the tests of the OpenCL Conformance Test Suite (CTS) accept, with all their quirks."""
