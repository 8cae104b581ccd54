"""Plans from drawings: each pixel is a cell, and its colour says what the cell is."""

from __future__ import annotations

import contextlib
import importlib.util
import itertools
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._arrays import Mask, Plan
from ._files import as_path, open_file
from ._options import StrPath, real
from ._warnings import warn

if TYPE_CHECKING:
    from PIL.Image import Image

Colour = str | tuple[int, int, int]
Meaning = float | Literal["room"]

ROOM: Literal["room"] = "room"
TRANSPARENT = "transparent"

COLOUR_KEY: Mapping[Colour, Meaning] = MappingProxyType(
    {"white": ROOM, "red": 25.0, "blue": 5.0, "black": 0.0, TRANSPARENT: 0.0}
)
"""White is a room, red a warm wall, blue a cold wall, and black or transparent the outside."""

MOST_MIXED = 3  # colours in one pixel
BLEND_REACH = 4  # pixels from a blend to a colour of the key
MOST_NAMED = 5  # colours in an error


def _read_pixels(drawing: StrPath | Image, name: str) -> NDArray[np.uint8]:
    """RGBA, upright as a viewer shows it."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    def convert(image: Image.Image) -> NDArray[np.uint8]:
        upright = ImageOps.exif_transpose(image) or image
        if upright.mode.startswith("I"):  # 16-bit grey, which convert() would clip
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return np.asarray(upright.convert("RGBA"))

    with contextlib.nullcontext(drawing) if isinstance(drawing, Image.Image) else open_file(name) as opened:
        try:
            return convert(opened if isinstance(opened, Image.Image) else Image.open(opened))
        except UnidentifiedImageError:
            raise ValueError(f"{name} is not a picture that Pillow can read. Save it as a PNG.") from None
        except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as fault:
            raise ValueError(f"{name} cannot be read: {fault}. Save it again, as a PNG.") from None


def _as_rgb(colour: Any) -> tuple[int, ...]:
    from PIL import ImageColor

    try:
        rgb = ImageColor.getrgb(colour) if isinstance(colour, str) else tuple(map(int, colour))
    except (ValueError, TypeError):
        rgb = ()
    if len(rgb) != 3 or not all(0 <= part <= 255 for part in rgb):
        raise ValueError(f"the key has {colour!r}, but a colour is like 'red', '#ff0000' or (255, 0, 0).")
    return rgb


def _read_key(key: Mapping[Colour, Meaning]) -> tuple[NDArray[np.float64], list[Meaning]]:
    """The key's opaque colours and their meanings, and after those the meaning of transparency."""
    if not isinstance(key, Mapping):
        raise TypeError(f"key is of type {type(key).__name__}, but must map colours to what they mean.")
    meanings: dict[tuple[int, ...] | None, Meaning] = {}
    for colour, meaning in key.items():
        name = f"the meaning of {colour!r}, unless it is {ROOM!r},"
        checked = ROOM if meaning == ROOM else real(name, meaning)
        meanings[None if colour == TRANSPARENT else _as_rgb(colour)] = checked
    transparent = meanings.pop(None, 0.0)
    if not meanings:
        raise ValueError("the key has no opaque colour. Start from heatfarm.COLOUR_KEY.")
    return np.array(list(meanings), np.float64), [*meanings.values(), transparent]


def _unmix(
    colours: NDArray[np.float64], palette: NDArray[np.float64], size: int, tolerance: float
) -> NDArray[np.intp]:
    """For each colour, the main part of the mixture of `size` of the palette that is nearest to it; or -1."""
    main, best = np.full(len(colours), -1, np.intp), np.full(len(colours), np.inf)
    for chosen in map(np.array, itertools.combinations(range(len(palette)), size)):
        corners = palette[chosen]
        others = (colours - corners[0]) @ np.linalg.pinv(corners[1:] - corners[0])
        weights = np.column_stack([1 - others.sum(axis=1), others]).clip(min=0)
        weights /= weights.sum(axis=1, keepdims=True)
        distance = np.linalg.norm(weights @ corners - colours, axis=1)
        # Of mixtures that fit alike, as greys do, the one whose parts are closest together wins.
        cost = distance + np.ptp(corners, axis=0).sum() / 1000
        better = (distance <= tolerance) & (cost < best)
        main[better], best[better] = chosen[weights[better].argmax(axis=1)], cost[better]
    return main


def _classify(
    colours: NDArray[np.float64], palette: NDArray[np.float64], tolerance: float
) -> tuple[NDArray[np.intp], Mask]:
    """Each colour's place in the palette or -1, and whether it is near that colour rather than a blend."""
    distances = np.column_stack([np.linalg.norm(colours - colour, axis=1) for colour in palette])
    pure = distances.min(axis=1) <= tolerance
    places = np.where(pure, distances.argmin(axis=1), -1)
    for size in range(2, MOST_MIXED + 1):
        unplaced = places < 0
        places[unplaced] = _unmix(colours[unplaced], palette, size, tolerance)
    return places, pure


def _spread(mask: Mask, reach: int) -> Mask:
    for _ in range(reach):
        padded = np.pad(mask, 1)
        down = padded[:-2] | padded[1:-1] | padded[2:]
        mask = down[:, :-2] | down[:, 1:-1] | down[:, 2:]
    return mask


def _in_flat_area(codes: NDArray[np.uint32]) -> Mask:
    """Whether a pixel has the colour of its eight neighbours, which no anti-aliased edge has."""
    rows, cols = codes.shape
    padded, flat = np.pad(codes, 1, constant_values=1 << 24), np.ones(codes.shape, np.bool_)
    for down, right in itertools.product(range(3), repeat=2):
        flat &= padded[down : down + rows, right : right + cols] == codes
    return flat


def _amid_one_colour(places: NDArray[np.intp], pure: Mask) -> Mask:
    """The blends that are not on an edge between two of the key's colours."""
    near = np.zeros(places.shape, np.int32)
    for place in range(places.max() + 1):
        near += _spread(pure & (places == place), BLEND_REACH)
    return ~pure & (near < 2)


def _name_colours(codes: NDArray[np.uint32], chosen: Mask) -> str:
    found, firsts, counts = np.unique(codes[chosen], return_index=True, return_counts=True)
    cells = np.flatnonzero(chosen)[firsts]
    named = [
        f"#{found[k]:06x} ({counts[k]:,} pixel{'s' * int(counts[k] > 1)}, from row "
        f"{cells[k] // codes.shape[1]}, column {cells[k] % codes.shape[1]})"
        for k in np.argsort(-counts, kind="stable")[:MOST_NAMED]
    ]
    return ", ".join(named) + (f", and {len(found) - MOST_NAMED:,} more" if len(found) > MOST_NAMED else "")


def read_image(
    path: StrPath | Image, key: Mapping[Colour, Meaning] = COLOUR_KEY, *, tolerance: float = 64
) -> Plan:
    """Turns a drawing, or a Pillow image, into `(domain, interior)` with a cell for each pixel.

    `key` says what each colour is: "room", or a fixed temperature in °C. By default white is a room, red a
    warm wall (25), blue a cold wall (5), and black the outside (0). A pixel that is less than half opaque
    is "transparent", which is outside too unless the key says otherwise.

    A colour counts as the key's nearest if their distance in RGB is at most `tolerance`. Along an edge, a
    blend of the key's colours counts as its main part. ValueError names any other colour, and where it is.

    >>> from PIL import Image
    >>> drawing = Image.new("RGB", (3, 1), "white")
    >>> drawing.putpixel((0, 0), (255, 0, 0))
    >>> drawing.putpixel((2, 0), (0, 128, 0))
    >>> drawing.save("hall.png")
    >>> domain, interior = read_image("hall.png", {**COLOUR_KEY, "green": 12})
    >>> domain.tolist(), interior.tolist()
    ([[25.0, 0.0, 12.0]], [[False, True, False]])
    """
    if not importlib.util.find_spec("PIL"):
        raise ImportError("read_image() needs Pillow. Install it with 'pip install pillow'.")
    from PIL import Image

    name = "the image" if isinstance(path, Image.Image) else as_path(path, "path")
    if not real("tolerance", tolerance) >= 0:
        raise ValueError(f"tolerance is {tolerance}, but must be 0 or more.")
    palette, meanings = _read_key(key)
    pixels = _read_pixels(path, name)
    clear = pixels[..., 3] < 128
    codes = np.where(clear, 1 << 25, pixels[..., :3] @ np.array([1 << 16, 1 << 8, 1])).astype(np.uint32)

    distinct, which = np.unique(codes.ravel(), return_inverse=True)
    colours = (distinct[:, None] >> np.array([16, 8, 0]) & 255).astype(np.float64)
    places, pure = _classify(colours, palette, tolerance)
    places, pure = places[which].reshape(codes.shape), pure[which].reshape(codes.shape)
    places[clear], pure[clear] = len(palette), True
    unplaced = (places < 0) | ~(pure | (_spread(pure, BLEND_REACH) & ~_in_flat_area(codes)))
    if unplaced.any():
        named = _name_colours(codes, np.isin(codes, codes[unplaced]))
        raise ValueError(
            f"{name} has colours that the key cannot place: {named}. Paint them over, add them to the key, "
            "or raise the tolerance."
        )

    interior = np.array([meaning == ROOM for meaning in meanings])[places]
    if not interior.any():
        raise ValueError(f"{name} has no room: no pixel has a colour that the key calls {ROOM!r}.")
    if not pure.all() and (faint := _amid_one_colour(places, pure)).any():
        warn(
            f"{name} has thin marks in colours that the key lacks: {_name_colours(codes, faint)}. They count "
            "as the key's colour that they have most of. If they are walls, draw them thicker or add them to "
            "the key."
        )
    if interior[[0, -1]].all() and interior[:, [0, -1]].all():
        warn(
            f"the whole border of {name} has a room's colour, so what lies around the building is solved as "
            "a room. Paint it in the outside's colour, or make it transparent."
        )
    return np.array([0.0 if meaning == ROOM else meaning for meaning in meanings])[places], interior
