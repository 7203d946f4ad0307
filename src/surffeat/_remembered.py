"""The one way to share a result between the quantities that need it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast


def remembered[Quantity: Callable[..., Any]](quantity: Quantity) -> Quantity:
    """Compute `quantity(owner, *options)` once, and keep it in `owner.memory`. Callers must not change the result.

    The owner decides how long it lives: a `Clean` as long as its surface, a `Query` for one call.
    """

    @wraps(quantity)
    def recall(owner: Any, *options: Any) -> Any:
        key = (quantity, *options)
        # No lock: one held across a fork would hang the child, and a race only repeats the work.
        if key not in owner.memory:
            owner.memory.setdefault(key, quantity(owner, *options))
        return owner.memory[key]

    return cast(Quantity, recall)
