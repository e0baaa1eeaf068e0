"""Surefoot: motion capture cleanup for Blender.

Blender is imported only on registering, so that `surefoot.solvers` works without it.
"""


def register() -> None:
    from . import operators

    operators.register()


def unregister() -> None:
    from . import operators

    operators.unregister()
