"""The kernel that several tests of `compare` fill in with instructions of their own."""

HEAD = """declare i64 @_Z13get_global_idj(i32)
define spir_kernel void @k(ptr %out, ptr %in) {
%i = call i64 @_Z13get_global_idj(i32 0)
%from = getelementptr float, ptr %in, i64 %i
%to = getelementptr float, ptr %out, i64 %i
%x = load float, ptr %from"""
TAIL = """store float %r, ptr %to
ret void
}
declare float @llvm.fmuladd.f32(float, float, float)
declare half @llvm.fmuladd.f16(half, half, half)"""


def write_kernel(folder, *lines, after=""):
    """Writes a kernel that makes %r of %x, on lines from 7, and stores it in `out`.

    Returns its path. `after` is more text for the module.
    """
    path = folder / "k.ll"
    path.write_text("\n".join([HEAD, *lines, TAIL, after]))
    return path
