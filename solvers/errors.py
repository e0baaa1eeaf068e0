"""The errors that a user can cause. Each message is one sentence: the cause, then the remedy."""


class SurefootError(Exception):
    """Input that Surefoot cannot work with. Nothing was changed."""


class RigError(SurefootError):
    """The armature, or the choice of its bones, does not suit the job."""


class ClipError(SurefootError):
    """The animation, or a setting that refers to it, does not suit the job."""


class FileError(SurefootError):
    """A file cannot be read or written."""


class MarkerError(SurefootError):
    """The markers, their labels or their calibration do not suit the job."""


class GraphError(SurefootError):
    """The library of clips, its graph or what is asked of it does not suit the job."""


class TooLargeError(SurefootError):
    """The job needs more memory than is free."""


OUT_OF_MEMORY = "The memory ran out: split the clip, or free some"  # For a `MemoryError`.
