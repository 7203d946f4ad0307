"""numba's disk cache, made safe to share and to lose: whatever goes wrong with it, the kernel is compiled again."""

import hashlib
import pickle
import zlib
from contextlib import suppress
from typing import Any, cast

import llvmlite
import numba
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile


class MachineCodeCache(FunctionCache):
    """Keeps each signature of a kernel under a name of its own.

    numba numbers them in one index, so two processes can give one number to two signatures, and from then on one of
    them runs the other's code.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(Exception):  # a missing or damaged file surfaces as a dozen types
            key = self._index_key(sig, target_context.codegen())
            compiled, checksum = self._file(key).load(key)
            if checksum == _checksum(compiled):
                return self._impl.rebuild(target_context, compiled)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._impl.check_cachable(data):
            return
        key, compiled = self._index_key(sig, data.codegen), self._impl.reduce(data)
        with suppress(OSError):
            self._impl.locator.ensure_cache_path()
            file = self._file(key)
            file.flush()  # saving reads the index, which may be damaged
            file.save(key, (compiled, _checksum(compiled)))

    def _file(self, key: Any) -> IndexDataCacheFile:
        build = (key, numba.__version__, llvmlite.__version__, bool(cast(Any, config).BOUNDSCHECK))
        name = f"{self._impl.filename_base}.{hashlib.sha256(repr(build).encode()).hexdigest()[:12]}"
        return IndexDataCacheFile(self._cache_path, name, source_stamp=None)  # a kernel's name holds its source's hash


def _checksum(compiled: tuple[Any, ...]) -> int:
    """Of the object code, which comes first, and which would crash the process if it were damaged."""
    return zlib.crc32(pickle.dumps(compiled[0]))
