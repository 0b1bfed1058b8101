"""Reading the failure logs of other test suites, and saying who is at fault."""
