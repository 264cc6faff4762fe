"""The shaded fills of the drawings, as small tiles that are stretched over a shape."""

from functools import cache

from PIL import Image, ImageColor

from nakup.demo.products import read_data

_LIGHT_ACROSS = (-0.1, 0.1, 0.2, 0.13, 0.05, 0.0, -0.05, -0.11, -0.2, -0.28)
"""A rounded surface lit from the left: how far each column is from its colour, towards white or black."""
_LIGHT_DOWN = (0.1, 0.04, 0.0, -0.03, -0.09)
_TILE_SIZE = (160, 160)
"""Fine enough to be stretched without interpolation, which would double the cost of a picture."""
_TONES_OF_THE_BODY = {"body": 0.0, "shade": -0.3, "tint": 0.35}

Colour = tuple[int, ...]


def swatch(paint: str, body_colour: str, mood: int) -> Image.Image:
    """`mood` picks among the skies that a screen can show."""
    paints = read_data("drawings")["paints"]
    if paint in _TONES_OF_THE_BODY:
        return _shaded(_lit(ImageColor.getrgb(body_colour), _TONES_OF_THE_BODY[paint]), 1)
    if paint == "sky":
        return _sky(tuple(paints["skies"][mood % len(paints["skies"])]))
    colour, gloss = paints[paint]
    return _shaded(ImageColor.getrgb(colour), gloss)


def _lit(colour: Colour, light: float) -> Colour:
    target = 255 if light > 0 else 0
    return tuple(round(channel + (target - channel) * abs(light)) for channel in colour)


@cache
def _shaded(colour: Colour, gloss: float) -> Image.Image:
    pixels = [_lit(colour, (across + down) * gloss) for down in _LIGHT_DOWN for across in _LIGHT_ACROSS]
    return _tile(pixels, len(_LIGHT_ACROSS))


@cache
def _sky(colours: tuple[str, ...]) -> Image.Image:
    return _tile([ImageColor.getrgb(colour) for colour in colours], 1)


def _tile(pixels: list[Colour], width: int) -> Image.Image:
    channels = bytes(channel for pixel in pixels for channel in pixel)
    tile = Image.frombytes("RGB", (width, len(pixels) // width), channels)
    return tile.resize(_TILE_SIZE, Image.Resampling.BILINEAR)
