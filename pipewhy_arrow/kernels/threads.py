"""Run a kernel on a few long arrays at once. numpy lets go of the GIL for them."""

from collections.abc import Callable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

_Array = TypeVar("_Array", bound=Sized)
_Result = TypeVar("_Result")

_THREAD_WORTHY: Final = 1 << 18
"""Shorter arrays are done sooner than a thread starts."""


def on_each(kernel: Callable[[_Array], _Result], arrays: Sequence[_Array]) -> list[_Result]:
    """The result for each array, in order.

    >>> on_each(sum, [range(3), range(_THREAD_WORTHY), range(_THREAD_WORTHY + 1)])
    [3, 34359607296, 34359869440]
    """
    if sum(len(array) >= _THREAD_WORTHY for array in arrays) < 2:
        return list(map(kernel, arrays))
    with ThreadPoolExecutor(len(arrays), "pipewhy-kernel") as pool:
        return list(pool.map(kernel, arrays))
