"""What stands still in one pane: the floor, names, victims, rubble and markers. It is drawn again only on a change."""

from collections.abc import Callable

from PIL import Image, ImageDraw

from models_engine.media.video.text_images import lettering
from models_engine.usar.building import Cell
from models_engine.usar.minimap.floor import Floor, Window
from models_engine.usar.minimap.scene import Item
from models_engine.usar.minimap.symbols import INK, stamp
from models_engine.usar.regions import REGION_NAMES, Regions

Spot = tuple[float, float]
"""x and z, in blocks."""
REGION_LINE = "#e08a00"
# In marker widths and heights: where a marker may stand if its own place is taken.
NUDGES = (
    (0, 0),
    (0, 0.5),
    (0, -0.5),
    (0.5, 0),
    (-0.5, 0),
    (0, 1),
    (0, -1),
    (1, 0),
    (-1, 0),
    (1, 1),
    (-1, -1),
)


def spread_markers(items: dict[Cell, Item], width: float, height: float) -> dict[Cell, Spot]:
    """A marker is drawn larger than its block. One that would cover an older one's number moves aside."""
    spots: dict[Cell, Spot] = {}
    for (x, z), item in items.items():
        if item.thing == "marker":
            near = [spot for spot in spots.values() if abs(spot[0] - x) + abs(spot[1] - z) < 4 * width]
            tries = [(x + 0.5 + across * width, z + 0.5 + down * height) for across, down in NUDGES]
            free = (
                (own_x, own_z)
                for own_x, own_z in tries
                if all(abs(own_x - ox) > 0.9 * width or abs(own_z - oz) > 0.9 * height for ox, oz in near)
            )
            spots[x, z] = next(free, tries[0])
    return spots


def draw_things(
    picture: Image.Image,
    window: Window,
    items: dict[Cell, Item],
    markers: dict[Cell, Spot],
    symbol_of: Callable[[Item], Image.Image],
) -> None:
    """Rubble lies under victims, and markers over both."""
    east, south = (
        window.west + picture.width / window.block_px,
        window.north + picture.height / window.block_px,
    )
    near = [(x, z) for x, z in items if window.west - 6 < x < east + 6 and window.north - 6 < z < south + 6]
    for x, z in sorted(near, key=lambda cell: (items[cell].thing != "rubble", cell in markers)):
        stamp(picture, symbol_of(items[x, z]), *window.to_screen(*markers.get((x, z), (x + 0.5, z + 0.5))))


def draw_names(picture: Image.Image, window: Window, floor: Floor, size_px: int) -> None:
    """Those that fit their rooms."""
    for name, x, z, blocks in floor.names:
        words = lettering(name, size_px, "#667085")
        if words.width <= (blocks + 1) * window.block_px:
            stamp(picture, words, *window.to_screen(x, z + 0.7))


def draw_regions(picture: Image.Image, window: Window, regions: Regions, size_px: int) -> None:
    left, top = window.to_screen(*regions.corner)
    right, bottom = window.to_screen(*(regions.corner + regions.extent))
    pen, step, reach = ImageDraw.Draw(picture), max(4, size_px), 2 * size_px
    for x in (left + (right - left) * third / 3 for third in (1, 2)):
        for y in range(int(top) - reach, int(bottom) + reach, step):
            pen.line((x, y, x, y + step / 2), REGION_LINE, 2)
    for x in range(int(left) - reach, int(right) + reach, step):
        pen.line((x, (top + bottom) / 2, x + step / 2, (top + bottom) / 2), REGION_LINE, 2)
    for place, name in enumerate(REGION_NAMES):
        middle = min(bottom + reach, picture.height - size_px) if place % 2 else max(top - reach, size_px)
        words = lettering(f" {name} ", size_px, INK, "#ffe9c2")
        stamp(picture, words, left + (right - left) * (place // 2 + 0.5) / 3, middle)
