"""The arithmetic functions as type checkers see them.

Scalars give a scalar and anything else an array, of the type of the NumPy operands or of `dtype`.
"""

# A scalar is also an array-like, and the first overload that fits decides.
# mypy: disable-error-code=overload-overlap

from collections.abc import Sequence
from typing import Any, Generic, Literal, Protocol, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import TypeVar

# The default is for lists, and for a type given as a string.
T = TypeVar("T", bound=np.generic, default=np.number[Any])
To = TypeVar("To", bound=np.generic, default=np.number[Any])
T_co = TypeVar("T_co", bound=np.generic, covariant=True)

class HasArray(Protocol[T_co]):
    def __array__(self) -> NDArray[T_co]: ...

One: TypeAlias = T | float
Many: TypeAlias = HasArray[T] | float | Sequence[Any]
Integers: TypeAlias = HasArray[np.integer[Any]] | int | Sequence[Any]
Kind: TypeAlias = type[T] | np.dtype[T] | type[float] | str | None
Out: TypeAlias = HasArray[np.generic] | tuple[HasArray[np.generic] | None, ...] | None

class Clc(TypedDict, Generic[T], total=False):
    ftz: bool
    dtype: Kind[T]
    out: Out
    where: ArrayLike

class Exact(Clc[T], total=False):
    fpu: str | None
    profile: str

class Plain(Exact[T], total=False):
    flags: Literal[False]

class Flagged(Exact[T]):
    flags: Literal[True]

class ClcBinary(Protocol):
    @overload
    def __call__(self, x: float, y: float, profile: str = ...) -> np.float64: ...
    @overload
    def __call__(
        self, x: One[T], y: One[T], profile: str = ..., **options: Unpack[Clc[T]]
    ) -> T: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], profile: str = ..., **options: Unpack[Clc[T]]
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[T]: ...

class ClcRemquo(Protocol):
    @overload
    def __call__(
        self, x: One[T], y: One[T], profile: str = ..., **options: Unpack[Clc[T]]
    ) -> tuple[T, np.int32]: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], profile: str = ..., **options: Unpack[Clc[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32]]: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> tuple[NDArray[T], NDArray[np.int32]]: ...

class ClcMad(Protocol):
    @overload
    def __call__(
        self, x: One[T], y: One[T], z: One[T], profile: str = ..., **options: Unpack[Clc[T]]
    ) -> T: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], z: Many[T], profile: str = ..., **options: Unpack[Clc[T]]
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[T]: ...

class ClcSoftwareFma(Protocol):
    @overload
    def __call__(
        self,
        a: One[np.float32],
        b: One[np.float32],
        c: One[np.float32],
        profile: str = ...,
        **options: Unpack[Clc[np.float32]],
    ) -> np.float32: ...
    @overload
    def __call__(
        self,
        a: Many[np.float32],
        b: Many[np.float32],
        c: Many[np.float32],
        profile: str = ...,
        **options: Unpack[Clc[np.float32]],
    ) -> NDArray[np.float32]: ...
    @overload
    def __call__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[np.float32]: ...

class ClcFma(Protocol):
    @overload
    def __call__(self, a: float, b: float, c: float, profile: str = ...) -> np.float64: ...
    @overload
    def __call__(
        self,
        a: One[T],
        b: One[T],
        c: One[T],
        profile: str = ...,
        *,
        rounding: str = ...,
        flags: Literal[False] = ...,
        **options: Unpack[Clc[T]],
    ) -> T: ...
    @overload
    def __call__(
        self,
        a: Many[T],
        b: Many[T],
        c: Many[T],
        profile: str = ...,
        *,
        rounding: str = ...,
        flags: Literal[False] = ...,
        **options: Unpack[Clc[T]],
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self,
        a: One[T],
        b: One[T],
        c: One[T],
        profile: str = ...,
        *,
        rounding: str = ...,
        flags: Literal[True],
        **options: Unpack[Clc[T]],
    ) -> tuple[T, np.uint8]: ...
    @overload
    def __call__(
        self,
        a: Many[T],
        b: Many[T],
        c: Many[T],
        profile: str = ...,
        *,
        rounding: str = ...,
        flags: Literal[True],
        **options: Unpack[Clc[T]],
    ) -> tuple[NDArray[T], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[T]: ...

class ClcConvert(Protocol):
    @overload
    def __call__(
        self,
        x: One[T],
        to: Kind[To],
        rounding: str = ...,
        profile: str = ...,
        **options: Unpack[Clc[T]],
    ) -> To: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        to: Kind[To],
        rounding: str = ...,
        profile: str = ...,
        **options: Unpack[Clc[T]],
    ) -> NDArray[To]: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        to: Kind[To],
        rounding: str = ...,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[To]: ...

class Unary(Protocol):
    @overload
    def __call__(self, x: float, rounding: str = ...) -> np.float64: ...
    @overload
    def __call__(self, x: One[T], rounding: str = ..., **options: Unpack[Plain[T]]) -> T: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self, x: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[T, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...

class Binary(Protocol):
    @overload
    def __call__(self, x: float, y: float, rounding: str = ...) -> np.float64: ...
    @overload
    def __call__(
        self, x: One[T], y: One[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> T: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self, x: One[T], y: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[T, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, y: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...

class Ternary(Protocol):
    @overload
    def __call__(self, a: float, b: float, c: float, rounding: str = ...) -> np.float64: ...
    @overload
    def __call__(
        self, a: One[T], b: One[T], c: One[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> T: ...
    @overload
    def __call__(
        self, a: Many[T], b: Many[T], c: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self, a: One[T], b: One[T], c: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[T, np.uint8]: ...
    @overload
    def __call__(
        self, a: Many[T], b: Many[T], c: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike,
        rounding: str = ...,
        **options: Unpack[Plain[T]],
    ) -> NDArray[T]: ...

class Comparison(Protocol):
    @overload
    def __call__(
        self, x: One[T], y: One[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> np.bool: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[np.bool]: ...
    @overload
    def __call__(
        self, x: One[T], y: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[np.bool, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[np.bool], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, y: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[np.bool]: ...

class Remquo(Protocol):
    @overload
    def __call__(
        self, x: One[T], y: One[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[T, np.int32]: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32]]: ...
    @overload
    def __call__(
        self, x: One[T], y: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[T, np.int32, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], y: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, y: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32]]: ...

class ByInteger(Protocol):
    @overload
    def __call__(
        self, x: One[T], n: int | np.integer[Any], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> T: ...
    @overload
    def __call__(
        self, x: Many[T], n: Integers, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self,
        x: One[T],
        n: int | np.integer[Any],
        rounding: str = ...,
        **options: Unpack[Flagged[T]],
    ) -> tuple[T, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], n: Integers, rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, n: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[T]: ...

class ToInteger(Protocol):
    @overload
    def __call__(self, x: One[T], rounding: str = ..., **options: Unpack[Plain[T]]) -> np.int32: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[np.int32]: ...
    @overload
    def __call__(
        self, x: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[np.int32, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[np.int32], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> NDArray[np.int32]: ...

class WithInteger(Protocol):
    @overload
    def __call__(
        self, x: One[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[T, np.int32]: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32]]: ...
    @overload
    def __call__(
        self, x: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[T, np.int32, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[NDArray[T], NDArray[np.int32]]: ...

class Pair(Protocol):
    @overload
    def __call__(
        self, x: One[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[T, T]: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[NDArray[T], NDArray[T]]: ...
    @overload
    def __call__(
        self, x: One[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[T, T, np.uint8]: ...
    @overload
    def __call__(
        self, x: Many[T], rounding: str = ..., **options: Unpack[Flagged[T]]
    ) -> tuple[NDArray[T], NDArray[T], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self, x: ArrayLike, rounding: str = ..., **options: Unpack[Plain[T]]
    ) -> tuple[NDArray[T], NDArray[T]]: ...

class Convert(Protocol):
    @overload
    def __call__(
        self,
        x: One[T],
        to: Kind[To],
        rounding: str = ...,
        *,
        saturate: bool = ...,
        **options: Unpack[Plain[T]],
    ) -> To: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        to: Kind[To],
        rounding: str = ...,
        *,
        saturate: bool = ...,
        **options: Unpack[Plain[T]],
    ) -> NDArray[To]: ...
    @overload
    def __call__(
        self,
        x: One[T],
        to: Kind[To],
        rounding: str = ...,
        *,
        saturate: bool = ...,
        **options: Unpack[Flagged[T]],
    ) -> tuple[To, np.uint8]: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        to: Kind[To],
        rounding: str = ...,
        *,
        saturate: bool = ...,
        **options: Unpack[Flagged[T]],
    ) -> tuple[NDArray[To], NDArray[np.uint8]]: ...
    @overload
    def __call__(
        self,
        x: ArrayLike,
        to: Kind[To],
        rounding: str = ...,
        *,
        saturate: bool = ...,
        **options: Unpack[Plain[T]],
    ) -> NDArray[To]: ...
