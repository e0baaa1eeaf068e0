"""Removes jitter and spikes, and keeps planted feet planted. docs/denoise.md has the method."""

from .channels import Denoised, denoise_channels
from .clip import Verdict, denoise_clip, spared
from .planted import Held, keep_planted
from .settings import Settings

__all__ = [
    "Denoised",
    "Held",
    "Settings",
    "Verdict",
    "denoise_channels",
    "denoise_clip",
    "keep_planted",
    "spared",
]
