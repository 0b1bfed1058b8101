"""The arithmetic functions as type checkers see them.

Scalars give a scalar and anything else an array, of the type of the NumPy operands or of `dtype`.
"""

# A scalar is also an array-like, and the first overload that fits decides.
# mypy: disable-error-code=overload-overlap

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import TypeVar

# The default is for Python numbers alone, and for a type given as a string.
T = TypeVar("T", bound=np.generic, default=np.number[Any])
To = TypeVar("To", bound=np.generic, default=np.number[Any])
T_co = TypeVar("T_co", bound=np.generic, covariant=True)

class HasArray(Protocol[T_co]):
    def __array__(self) -> NDArray[T_co]: ...

One: TypeAlias = T | float
Many: TypeAlias = HasArray[T] | float | Sequence[Any]
Kind: TypeAlias = type[T] | np.dtype[T] | type[float] | str | None
Out: TypeAlias = HasArray[np.generic] | tuple[HasArray[np.generic] | None, ...] | None
Flags: TypeAlias = NDArray[np.uint8]

class ClcBinary(Protocol):
    @overload
    def __call__(self, x: float, y: float, profile: str = ..., ftz: bool = ...) -> np.float64: ...
    @overload
    def __call__(
        self, x: One[T], y: One[T], profile: str = ..., ftz: bool = ..., dtype: Kind[T] = ...
    ) -> T: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        y: Many[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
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
        self, x: One[T], y: One[T], profile: str = ..., ftz: bool = ..., dtype: Kind[T] = ...
    ) -> tuple[T, np.int32]: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        y: Many[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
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
        self,
        x: One[T],
        y: One[T],
        z: One[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
    ) -> T: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        y: Many[T],
        z: Many[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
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
        ftz: bool = ...,
        dtype: Kind[np.float32] = ...,
    ) -> np.float32: ...
    @overload
    def __call__(
        self,
        a: Many[np.float32],
        b: Many[np.float32],
        c: Many[np.float32],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[np.float32] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[np.float32]: ...
    @overload
    def __call__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[np.float32] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
    ) -> NDArray[np.float32]: ...

class ClcFma(Protocol):
    @overload
    def __call__(
        self, a: float, b: float, c: float, profile: str = ..., ftz: bool = ...
    ) -> np.float64: ...
    @overload
    def __call__(
        self,
        a: One[T],
        b: One[T],
        c: One[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        *,
        rounding: str = ...,
        flags: Literal[False] = ...,
    ) -> T: ...
    @overload
    def __call__(
        self,
        a: Many[T],
        b: Many[T],
        c: Many[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
        rounding: str = ...,
        flags: Literal[False] = ...,
    ) -> NDArray[T]: ...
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
        rounding: str = ...,
        flags: Literal[False] = ...,
    ) -> NDArray[T]: ...
    @overload
    def __call__(
        self,
        a: One[T],
        b: One[T],
        c: One[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        *,
        rounding: str = ...,
        flags: Literal[True],
    ) -> tuple[T, np.uint8]: ...
    @overload
    def __call__(
        self,
        a: Many[T],
        b: Many[T],
        c: Many[T],
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
        rounding: str = ...,
        flags: Literal[True],
    ) -> tuple[NDArray[T], Flags]: ...

class ClcConvert(Protocol):
    @overload
    def __call__(
        self,
        x: One[T],
        to: Kind[To],
        rounding: str = ...,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
    ) -> To: ...
    @overload
    def __call__(
        self,
        x: Many[T],
        to: Kind[To],
        rounding: str = ...,
        profile: str = ...,
        ftz: bool = ...,
        dtype: Kind[T] = ...,
        out: Out = ...,
        *,
        where: ArrayLike = ...,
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
