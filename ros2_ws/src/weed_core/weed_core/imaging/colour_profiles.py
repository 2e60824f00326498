"""A photo's colours as sRGB, in which plants are found and the models were trained."""

import io
from functools import lru_cache

from PIL import Image, ImageCms


def to_srgb(photo: Image.Image, profile: bytes) -> Image.Image:
    """`photo` is RGB or CMYK. Read as sRGB, a phone's Display P3 would make every leaf paler."""
    transform = _transform(profile, photo.mode)
    return transform.apply(photo) if transform else photo


@lru_cache(8)
def _transform(content: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or for another mode."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(content))
        if ImageCms.getProfileDescription(profile).startswith("sRGB IEC"):
            return None
        return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
