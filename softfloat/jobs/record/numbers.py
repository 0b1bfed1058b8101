"""Gives the numbers by which OpenCL knows its functions and queries, so no header is needed."""

from __future__ import annotations


def _table(text: str) -> dict[str, int]:
    pairs = (item.split("=") for item in text.split())
    return {name: int(number, 0) for name, number in pairs}


# Each function's place in the dispatch table, by its name without "cl".
SLOTS = _table("""
    GetPlatformInfo=1 GetDeviceInfo=3 CreateCommandQueue=9 RetainCommandQueue=10
    ReleaseCommandQueue=11 GetCommandQueueInfo=12 CreateBuffer=14 CreateImage2D=15
    CreateImage3D=16 RetainMemObject=17 ReleaseMemObject=18 GetMemObjectInfo=20 GetImageInfo=21
    CreateSampler=22 RetainSampler=23 ReleaseSampler=24 GetSamplerInfo=25
    CreateProgramWithSource=26 CreateProgramWithBinary=27 RetainProgram=28 ReleaseProgram=29
    BuildProgram=30 GetProgramInfo=32 GetProgramBuildInfo=33 CreateKernel=34
    CreateKernelsInProgram=35 RetainKernel=36 ReleaseKernel=37 SetKernelArg=38 GetKernelInfo=39
    WaitForEvents=41 GetEventInfo=42 ReleaseEvent=44 Flush=46 EnqueueReadBuffer=48
    EnqueueWriteBuffer=49 EnqueueCopyBuffer=50 EnqueueReadImage=51 EnqueueWriteImage=52
    EnqueueCopyImage=53 EnqueueCopyImageToBuffer=54 EnqueueCopyBufferToImage=55
    EnqueueMapBuffer=56 EnqueueMapImage=57 EnqueueUnmapMemObject=58 EnqueueNDRangeKernel=59
    EnqueueTask=60 EnqueueNativeKernel=61 EnqueueMarker=62 EnqueueWaitForEvents=63
    EnqueueBarrier=64 CreateFromGLBuffer=66 CreateFromGLTexture2D=67 CreateFromGLTexture3D=68
    CreateFromGLRenderbuffer=69 EnqueueAcquireGLObjects=72 EnqueueReleaseGLObjects=73
    SetEventCallback=81 CreateSubBuffer=82 CreateUserEvent=84 SetUserEventStatus=85
    EnqueueReadBufferRect=86 EnqueueWriteBufferRect=87 EnqueueCopyBufferRect=88 CreateImage=96
    CompileProgram=98 LinkProgram=99 EnqueueFillBuffer=102 EnqueueFillImage=103
    EnqueueMigrateMemObjects=104 EnqueueMarkerWithWaitList=105 EnqueueBarrierWithWaitList=106
    CreateFromGLTexture=108 CreateFromEGLImageKHR=119 EnqueueAcquireEGLObjectsKHR=120
    EnqueueReleaseEGLObjectsKHR=121 CreateCommandQueueWithProperties=123 CreatePipe=124
    EnqueueSVMFree=128 EnqueueSVMMemcpy=129 EnqueueSVMMemFill=130 EnqueueSVMMap=131
    EnqueueSVMUnmap=132 CreateSamplerWithProperties=133 SetKernelArgSVMPointer=134
    SetKernelExecInfo=135 CloneKernel=137 CreateProgramWithIL=138 EnqueueSVMMigrateMem=139
    SetProgramSpecializationConstant=145 CreateBufferWithProperties=146
    CreateImageWithProperties=147
""")
# Each query, by its name without "CL_".
QUERIES = _table("""
    PLATFORM_VERSION=0x901 PLATFORM_NAME=0x902 PLATFORM_VENDOR=0x903 DEVICE_TYPE=0x1000
    DEVICE_ADDRESS_BITS=0x100D DEVICE_IMAGE_SUPPORT=0x1016 DEVICE_SINGLE_FP_CONFIG=0x101B
    DEVICE_NAME=0x102B DEVICE_VENDOR=0x102C DRIVER_VERSION=0x102D DEVICE_PROFILE=0x102E
    DEVICE_VERSION=0x102F DEVICE_EXTENSIONS=0x1030 DEVICE_PLATFORM=0x1031
    DEVICE_DOUBLE_FP_CONFIG=0x1032 DEVICE_HALF_FP_CONFIG=0x1033 DEVICE_OPENCL_C_VERSION=0x103D
    DEVICE_OPENCL_C_FEATURES=0x106F QUEUE_CONTEXT=0x1090 QUEUE_DEVICE=0x1091 MEM_TYPE=0x1100
    MEM_FLAGS=0x1101 MEM_SIZE=0x1102 MEM_HOST_PTR=0x1103 MEM_ASSOCIATED_MEMOBJECT=0x1107
    MEM_OFFSET=0x1108 IMAGE_FORMAT=0x1110 IMAGE_ELEMENT_SIZE=0x1111 IMAGE_WIDTH=0x1114
    IMAGE_HEIGHT=0x1115 IMAGE_DEPTH=0x1116 IMAGE_ARRAY_SIZE=0x1117 IMAGE_NUM_MIP_LEVELS=0x1119
    SAMPLER_NORMALIZED_COORDS=0x1152 SAMPLER_ADDRESSING_MODE=0x1153 SAMPLER_FILTER_MODE=0x1154
    PROGRAM_DEVICES=0x1163 PROGRAM_SOURCE=0x1164 PROGRAM_BINARY_SIZES=0x1165
    PROGRAM_BINARIES=0x1166 PROGRAM_NUM_KERNELS=0x1167
    KERNEL_FUNCTION_NAME=0x1190
    KERNEL_NUM_ARGS=0x1191 KERNEL_PROGRAM=0x1194 EVENT_COMMAND_EXECUTION_STATUS=0x11D3
""")
# The function that answers a query, by the first word of the query's name.
GETTERS = {
    "PLATFORM": "GetPlatformInfo",
    "DEVICE": "GetDeviceInfo",
    "DRIVER": "GetDeviceInfo",
    "QUEUE": "GetCommandQueueInfo",
    "MEM": "GetMemObjectInfo",
    "IMAGE": "GetImageInfo",
    "SAMPLER": "GetSamplerInfo",
    "PROGRAM": "GetProgramInfo",
    "KERNEL": "GetKernelInfo",
    "EVENT": "GetEventInfo",
}
_ORDERS = """R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB
    sRGBx sRGBA sBGRA ABGR"""
_TYPES = """SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555
    UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16
    UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24 UNORM_INT_101010_2"""
CHANNEL_ORDERS = dict(enumerate(_ORDERS.split(), 0x10B0))
CHANNEL_TYPES = dict(enumerate(_TYPES.split(), 0x10D0))
MEMORY_KINDS = dict(
    enumerate(("buffer", "2d", "3d", "2d_array", "1d", "1d_array", "1d_buffer"), 0x10F0)
)
SAMPLER_MODES = {
    **dict(enumerate(("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"), 0x1130)),
    **dict(enumerate(("nearest", "linear"), 0x1140)),
}
DEVICE_TYPE_GPU = 1 << 2
MEM_READ_WRITE, MEM_USE_HOST_PTR, MEM_HOST_WRITE_ONLY, MEM_HOST_NO_ACCESS = (
    1,
    1 << 3,
    1 << 7,
    1 << 9,
)
KERNEL_EXEC_INFO_SVM_PTRS = 0x11B6
MEM_OBJECT_PIPE = 0x10F7
