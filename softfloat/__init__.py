"""A bit-exact model of libclc's fmod, fma and saturating integer operations."""

from softfloat.api import (
    clc_add_sat,
    clc_convert_sat,
    clc_fma,
    clc_fmod,
    clc_mad_sat,
    clc_sub_sat,
    clc_sw_fma,
    spirv_fmod,
)
from softfloat.core import backends, get_backend, get_threads, set_backend, set_threads
from softfloat.errors import SoftfloatError
from softfloat.profiles import Flag
