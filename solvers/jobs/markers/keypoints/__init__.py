"""Takes whose points are keypoints: a pose estimator's joint centres, and not markers on the skin."""

from .depth import flat_axes, with_depth
from .labeller import finger_keypoints, label_keypoints
from .naming import KEYPOINTS, are_keypoints, keypoint_set, layout_for
from .upright import posture_axis
from .zoom import are_image_shares, at_one_size, in_proportion, is_zoomed

__all__ = [
    "KEYPOINTS",
    "are_image_shares",
    "are_keypoints",
    "at_one_size",
    "finger_keypoints",
    "flat_axes",
    "in_proportion",
    "is_zoomed",
    "keypoint_set",
    "label_keypoints",
    "layout_for",
    "posture_axis",
    "with_depth",
]
