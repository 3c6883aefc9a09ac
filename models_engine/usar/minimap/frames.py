"""The mini-map's frames: the whole building, and a close-up that follows each rescuer who is watched.

It is given evidence, which holds no legend, no map assignment and nothing that the view lacks.
"""

from typing import NamedTuple

from PIL import Image, ImageDraw

from models_engine.usar.building import Cell
from models_engine.usar.minimap import symbols
from models_engine.usar.minimap.floor import Floor, Window, centred
from models_engine.usar.minimap.scene import Item, Scene
from models_engine.usar.minimap.symbols import INK
from models_engine.usar.mission import Mission
from models_engine.usar.regions import REGION_NAMES
from models_engine.usar.timeline import clock
from models_engine.video.lettering import lettering

# Lengths are for a frame of this height, and scale with it.
HEIGHT, BAR = 576, 36
MAX_CLOSE_UPS = 4
KEY = (
    (Item("regular"), "victim"),
    (Item("critical"), "critical"),
    (Item("rescued"), "rescued"),
    (Item("rubble"), "rubble"),
)


class Pane(NamedTuple):
    left: int
    top: int
    width: int
    height: int
    follows: str = ""
    """A callsign, or empty for the whole building."""
    block_px: float = 0
    symbol_px: float = 15


def _layout(callsigns: list[str], view: str, compact: bool) -> list[Pane]:
    """Beside recordings, it leaves out what they show or what would be too small to read."""
    below = HEIGHT - BAR
    if view:
        close_up = Pane(0, BAR, 600, below, view, 17, 23)
        return [close_up] if compact else [close_up, Pane(604, BAR, 500, below, symbol_px=12)]
    whole = Pane(0, BAR, 860, below)
    if compact or not 0 < len(callsigns) <= MAX_CLOSE_UPS:
        return [whole]
    each = below // len(callsigns)
    return [
        whole,
        *(Pane(864, BAR + row * each, 288, each - 3, name, 11, 18) for row, name in enumerate(callsigns)),
    ]


class Minimap:
    def __init__(
        self,
        evidence: Mission,
        view: str,
        height_px: int = HEIGHT,
        *,
        compact: bool = False,
        ringed: Cell | None = None,
    ) -> None:
        """`ringed` is circled on the last frame."""
        self._scale, self._view, self._ringed = height_px / HEIGHT, view, ringed
        self._callsigns, self._cut_s = evidence.callsigns, evidence.duration_s
        self._scene, self._floor = Scene(evidence, view), Floor(evidence)
        self._colours, self._initials = (
            symbols.colours_of(self._callsigns),
            symbols.initials_of(self._callsigns),
        )
        self._panes = _layout(self._callsigns, view, compact)
        width = max(pane.left + pane.width for pane in self._panes)
        self.size = self._px(width / 2) * 2, self._px(HEIGHT / 2) * 2
        self._backdrop = self._with_key(Image.new("RGB", self.size, INK))
        self._whole: tuple[int, Window, Image.Image] | None = None

    def at(self, time_s: float) -> Image.Image:
        self._scene.go_to(time_s)
        frame = self._backdrop.copy()
        for pane in self._panes:
            window, picture = self._close_up(pane, time_s) if pane.follows else self._building(pane)
            self._draw_rescuers(picture, window, pane, time_s)
            if self._ringed and time_s >= self._cut_s:
                ring = symbols.ring_symbol(2.3 * pane.symbol_px * self._scale)
                _stamp(picture, ring, *window.to_screen(self._ringed[0] + 0.5, self._ringed[1] + 0.5))
            frame.paste(picture, (self._px(pane.left), self._px(pane.top)))
        status = lettering(
            f"{clock(time_s)}    Score {self._scene.score(time_s) or 0}", self._px(22), "white", INK
        )
        frame.paste(status, (self._px(10), self._px(4)))
        return frame

    def _px(self, length: float) -> int:
        return round(length * self._scale)

    def _with_key(self, frame: Image.Image) -> Image.Image:
        right = frame.width - self._px(6)
        for item, name in reversed(KEY):
            words, symbol = lettering(name, self._px(16), "white"), self._symbol(item, 16, 16)
            _stamp(frame, words, right - words.width / 2, self._px(BAR / 2))
            right -= words.width + self._px(14)
            _stamp(frame, symbol, right, self._px(BAR / 2))
            right -= self._px(22)
        return frame

    def _building(self, pane: Pane) -> tuple[Window, Image.Image]:
        if self._whole is None or self._whole[0] != self._scene.applied:
            window = self._floor.whole((self._px(pane.width), self._px(pane.height)))
            picture = self._floor.picture(window)
            if not self._view:
                self._draw_regions(picture, window)
            self._draw_items(picture, window, pane)
            self._whole = self._scene.applied, window, picture
        return self._whole[1], self._whole[2].copy()

    def _close_up(self, pane: Pane, time_s: float) -> tuple[Window, Image.Image]:
        size, pose = (self._px(pane.width), self._px(pane.height)), self._scene.pose(pane.follows, time_s)
        window = (
            centred(*pose[:2], block_px=pane.block_px * self._scale, size=size)
            if pose
            else self._floor.whole(size)
        )
        picture = self._floor.picture(window)
        for name, x, z in self._floor.names if pose else ():
            left, top = window.to_screen(x, z + 0.7)
            if -size[0] / 2 < left < 1.5 * size[0] and -20 < top < size[1] + 20:
                _stamp(picture, lettering(name, self._px(0.62 * pane.symbol_px), "#667085"), left, top)
        self._draw_items(picture, window, pane)
        role = self._scene.roles.get(pane.follows)
        title = f" {pane.follows} ({self._initials[pane.follows]}){f', {role}' if role else ''} "
        picture.paste(
            lettering(title, self._px(0.9 * pane.symbol_px), "white", self._colours[pane.follows]), (0, 0)
        )
        return window, picture

    def _draw_regions(self, picture: Image.Image, window: Window) -> None:
        if (regions := self._floor.regions) is None:
            return
        left, top = window.to_screen(*regions.corner)
        right, bottom = window.to_screen(*(regions.corner + regions.extent))
        pen, step, reach = ImageDraw.Draw(picture), max(4, self._px(12)), self._px(24)
        for x in (left + (right - left) * third / 3 for third in (1, 2)):
            for y in range(int(top) - reach, int(bottom) + reach, step):
                pen.line((x, y, x, y + step / 2), "#e08a00", 2)
        for x in range(int(left) - reach, int(right) + reach, step):
            pen.line((x, (top + bottom) / 2, x + step / 2, (top + bottom) / 2), "#e08a00", 2)
        for place, name in enumerate(REGION_NAMES):
            y = min(bottom + reach, picture.height - reach / 2) if place % 2 else max(top - reach, reach / 2)
            words = lettering(f" {name} ", self._px(15), INK, "#ffe9c2")
            _stamp(picture, words, left + (right - left) * (place // 2 + 0.5) / 3, y)

    def _draw_items(self, picture: Image.Image, window: Window, pane: Pane) -> None:
        east, south = (
            window.west + picture.width / window.block_px,
            window.north + picture.height / window.block_px,
        )
        near = [
            (cell, item)
            for cell, item in self._scene.items.items()
            if window.west - 2 < cell[0] < east + 1 and window.north - 2 < cell[1] < south + 1
        ]
        # Rubble lies under victims, and markers over both.
        for (x, z), item in sorted(
            near, key=lambda each: (each[1].thing != "rubble", each[1].thing == "marker")
        ):
            symbol = self._symbol(item, pane.symbol_px, window.block_px / self._scale)
            _stamp(picture, symbol, *window.to_screen(x + 0.5, z + 0.5))

    def _symbol(self, item: Item, symbol_px: float, block_px: float) -> Image.Image:
        if item.thing == "marker":
            text = self._initials.get(item.owner, "") + item.marker
            return symbols.marker_symbol(text, self._colours.get(item.owner, INK), symbol_px * self._scale)
        size_px = {"rubble": block_px, "critical": symbol_px}.get(item.thing, 0.78 * symbol_px)
        return symbols.thing_symbol(item.thing, size_px * self._scale)

    def _draw_rescuers(self, picture: Image.Image, window: Window, pane: Pane, time_s: float) -> None:
        for name in sorted(self._callsigns, key=lambda name: name == pane.follows):
            if (pose := self._scene.pose(name, time_s)) is None:
                continue
            if not pane.follows and (trail := self._scene.trail(name, time_s)):
                line = [window.to_screen(x, z) for x, z in (*trail, pose[:2])]
                ImageDraw.Draw(picture).line(line, self._colours[name], max(1, self._px(2)))
            yaw, size_px = round(pose.yaw / 15) % 24 * 15, (pane.symbol_px + 3) * self._scale
            symbol = symbols.rescuer_symbol(self._initials[name], self._colours[name], yaw, size_px)
            _stamp(picture, symbol, *window.to_screen(pose.x, pose.z))
        # A rescuer stands on the marker that they place, and must not hide its number.
        poses = [pose for name in self._callsigns if (pose := self._scene.pose(name, time_s))]
        reach = 1.2 * pane.symbol_px * self._scale / window.block_px
        for (x, z), item in self._scene.items.items():
            if item.thing == "marker" and any(
                max(abs(x + 0.5 - at.x), abs(z + 0.5 - at.z)) < reach for at in poses
            ):
                _stamp(picture, self._symbol(item, pane.symbol_px, 0), *window.to_screen(x + 0.5, z + 0.5))


def _stamp(picture: Image.Image, symbol: Image.Image, x: float, y: float) -> None:
    if (
        -symbol.width < x < picture.width + symbol.width
        and -symbol.height < y < picture.height + symbol.height
    ):
        picture.paste(
            symbol, (round(x - symbol.width / 2 + 0.01), round(y - symbol.height / 2 + 0.01)), symbol
        )
