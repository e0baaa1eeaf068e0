"""Caches results by skeleton content, since each job reads its armature anew, several times."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import TypeVar

from ..animation import Skeleton

Detail = TypeVar("Detail", bound=Hashable)
Found = TypeVar("Found")


@dataclass(frozen=True)
class _Keyed:
    """A cache key that holds a skeleton, and compares equal for any other with the same bones."""

    skeleton: Skeleton = field(compare=False)
    key: Hashable


def cached_by_bones(find: Callable[[Skeleton, Detail], Found]) -> Callable[[Skeleton, Detail], Found]:
    """An LRU cache for a function of a skeleton and one hashable value, keyed by the skeleton's bones."""

    @lru_cache(maxsize=8)
    def cached(keyed: _Keyed, detail: Detail) -> Found:
        return find(keyed.skeleton, detail)

    @wraps(find)
    def lookup(skeleton: Skeleton, detail: Detail) -> Found:
        shape = (it.tobytes() for it in (skeleton.rest_heads, skeleton.rest_axes, skeleton.lengths))
        key = skeleton.names, skeleton.parents, skeleton.inheritance, *shape
        return cached(_Keyed(skeleton, key), detail)

    return lookup
