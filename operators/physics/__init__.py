"""Check Physics, Fix Flight and Export Forces."""

from ...scene.physics import stored
from . import export

CLASSES = (*export.CLASSES,)
HOOKS = (stored,)
