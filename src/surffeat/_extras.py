"""Imports of optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or raise an ImportError that gives the command to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, which did not import ({error}). "
            f'Install it with: pip install "surffeat[{extra}]"'
        ) from error
