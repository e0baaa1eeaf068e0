"""Export Forces."""

CLASSES = ()
