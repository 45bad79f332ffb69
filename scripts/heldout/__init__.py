"""Develop regression prediction models and say honestly how well they will predict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heldout.api import load_model, run
    from heldout.errors import UserError

__version__ = "0.3.0"

__all__ = ["UserError", "load_model", "run"]


def __getattr__(name: str) -> Any:
    """The Python interface needs pandas, which most jobs of the workflow do without."""
    if name not in __all__:
        raise AttributeError(f"module 'heldout' has no attribute '{name}'")
    return getattr(import_module("heldout.api"), name)
