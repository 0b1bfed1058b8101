"""LLVM IR: the parsed module, its builder, and the sources that it is made from."""
