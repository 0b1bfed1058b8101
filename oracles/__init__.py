"""Others' implementations, which the tests and the benchmarks hold softfloat against."""
