"""Every builtin, intrinsic and float instruction that softfloat knows.

`table` has a row for each. `spellings` finds the row that a symbol names. A row's meaning is an
operation of the model or one of the `recipes`, and `native` writes its form for a device.
"""
