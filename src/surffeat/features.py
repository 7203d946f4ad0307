"""`Features`: the result of `compute_features`."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from surffeat._types import Bools, Floats


class Features(Mapping[str, Floats]):
    """One (n, columns) array per kind, by name, in the order asked for.

    Attributes:
        valid: (n,) False where some kind could not be computed. That kind's row holds zeros.
    """

    def __init__(self, arrays: Mapping[str, Floats], columns: Mapping[str, Sequence[str]], valid: Bools) -> None:
        self._arrays = dict(arrays)
        self._columns = {name: list(columns[name]) for name in arrays}
        self.valid = valid

    @property
    def columns(self) -> list[str]:
        """One name per column of `stack()`."""
        return [column for columns in self._columns.values() for column in columns]

    def columns_of(self, name: str) -> list[str]:
        """One name per column of `self[name]`."""
        return list(self._columns[name])

    def stack(self) -> Floats:
        """All kinds side by side, as one (n, all columns) array."""
        return np.concatenate(list(self._arrays.values()), axis=1)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._arrays:
            raise KeyError(f"{name!r} was not computed; these were: {', '.join(self._arrays)}")
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Features)
            and list(self._columns.items()) == list(other._columns.items())
            and np.array_equal(self.valid, other.valid)
            and all(np.array_equal(self[name], other[name]) for name in self)
        )

    def __repr__(self) -> str:
        kinds = ", ".join(f"{name}: {array.shape[1]}" for name, array in self._arrays.items())
        return f"Features({len(self.valid)} rows, {np.count_nonzero(self.valid)} valid; {kinds})"
