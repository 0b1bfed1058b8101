"""TRANSITION: moved to softfloat.vectors.files.writers."""

from softfloat.vectors.files.writers import WRITABLE, write_table, write_vectors

__all__ = ["WRITABLE", "write_table", "write_vectors"]
