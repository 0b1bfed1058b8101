"""Lets a device make and check the cases of a long run itself."""
