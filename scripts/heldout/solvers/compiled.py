"""Compile a loop with Numba. That takes half a second to import, so import this only for use."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder can be written to
        return numba.njit(**options)(function)
