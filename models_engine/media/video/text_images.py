"""Text as a small picture, drawn once. The font comes with Pillow, so frames are the same on every machine."""

from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont


@lru_cache(maxsize=32)
def font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(size_px, 4))


@lru_cache(maxsize=512)
def lettering(text: str, size_px: int, colour: str, background: str = "#0000") -> Image.Image:
    face = font(size_px)
    image = Image.new("RGBA", (int(face.getlength(text)) + 2, round(1.3 * max(size_px, 4))), background)
    ImageDraw.Draw(image).text((1, image.height / 2), text, colour, face, "lm")
    return image
