"""Check Physics, Fix Flight and Export Forces."""

CLASSES = ()
HOOKS = ()
