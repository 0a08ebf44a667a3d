"""How kernels are compiled, and how many threads they get."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import cv2
import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Scalar = TypeVar("Scalar", bound=np.generic)


def kernel(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Compile a function on first use, and keep the machine code on disk."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    return cast("Callable[Parameters, Result]", compiled)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Ray shares arrays read-only, and Numba would compile again for each mix of the two kinds."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def use_one_thread() -> None:
    """Keep this process to one core: tasks run side by side, and sums keep one order."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
