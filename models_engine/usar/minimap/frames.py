"""The mini-map's frames: the whole building, and a close-up that follows each rescuer who is watched.

It is given evidence, which holds no legend, no map assignment and nothing that the view lacks.
"""

from typing import NamedTuple

from PIL import Image, ImageDraw

from models_engine.media.video.text_images import lettering
from models_engine.usar.building import Cell
from models_engine.usar.minimap import sheets, symbols
from models_engine.usar.minimap.sheets import Floor, Item, Pose, Scene, Window, centred
from models_engine.usar.minimap.symbols import INK, stamp
from models_engine.usar.mission import Mission, clock

# Lengths are for a frame of this height, and scale with it.
HEIGHT, BAR, ROAMING = 576, 36, 80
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
    """The callsign of the rescuer that the pane follows, or empty for the whole building."""
    block_px: float = 0
    symbol_px: float = 15


def _layout(callsigns: list[str], view: str, compact: bool) -> list[Pane]:
    """Return the frame's panes. A `compact` one goes beside recordings, and has only the main pane."""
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


class _Still(NamedTuple):
    revision: int
    window: Window
    picture: Image.Image
    markers: dict[Cell, sheets.Spot]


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
        """`ringed` is the cell of a marker to circle on the last frame."""
        self._scale, self._view, self._ringed = height_px / HEIGHT, view, ringed
        self._callsigns, self._cut_s = evidence.callsigns, evidence.duration_s
        self._scene, self._floor = Scene(evidence, view), Floor(evidence)
        self._colours = symbols.colours_of(self._callsigns)
        self._initials = symbols.initials_of(self._callsigns)
        self._panes = _layout(self._callsigns, view, compact)
        width = max(pane.left + pane.width for pane in self._panes)
        self.size = self._px(width / 2) * 2, self._px(HEIGHT / 2) * 2
        self._frame = self._with_key(Image.new("RGB", self.size, INK))
        self._status_box = (0, 0, 0, 0)
        self._stills: dict[Pane, _Still] = {}

    def at(self, time_s: float) -> Image.Image:
        """Return the frame at this time. The next call draws over the same image."""
        self._scene.go_to(time_s)
        poses = {name: pose for name in self._callsigns if (pose := self._scene.pose(name, time_s))}
        frame = self._frame
        for pane in self._panes:
            frame.paste(self._pane(pane, poses, time_s), (self._px(pane.left), self._px(pane.top)))
        status = lettering(
            f"{clock(time_s)}    Score {self._scene.score(time_s) or 0}", self._px(22), "white", INK
        )
        frame.paste(INK, self._status_box)
        left, top = self._px(10), self._px(4)
        self._status_box = (left, top, left + status.width, top + status.height)
        frame.paste(status, self._status_box)
        return frame

    def _px(self, length: float) -> int:
        return round(length * self._scale)

    def _with_key(self, frame: Image.Image) -> Image.Image:
        right = frame.width - self._px(6)
        for item, name in reversed(KEY):
            words, symbol = lettering(name, self._px(16), "white"), self._symbol(item, 16, 16 * self._scale)
            stamp(frame, words, right - words.width / 2, self._px(BAR / 2))
            right -= words.width + self._px(14)
            stamp(frame, symbol, right, self._px(BAR / 2))
            right -= self._px(22)
        return frame

    def _pane(self, pane: Pane, poses: dict[str, Pose], time_s: float) -> Image.Image:
        size, followed = (self._px(pane.width), self._px(pane.height)), poses.get(pane.follows)
        block_px = pane.block_px * self._scale
        window = centred(*followed[:2], block_px=block_px, size=size) if followed else self._floor.whole(size)
        still = self._still(pane, window, self._px(ROAMING) if followed else 0)
        left, top = map(round, still.window.to_screen(window.west, window.north))
        picture = still.picture.crop((left, top, left + size[0], top + size[1]))

        for name in sorted(poses, key=lambda name: name == pane.follows):
            x, z, yaw = poses[name]
            trail = [] if pane.follows else self._scene.trail(name, time_s)
            if trail:
                line = [window.to_screen(*spot) for spot in (*trail, (x, z))]
                ImageDraw.Draw(picture).line(line, self._colours[name], max(1, self._px(2)))
            look = round(yaw / 15) % 24 * 15, (pane.symbol_px + 3) * self._scale
            symbol = symbols.rescuer_symbol(self._initials[name], self._colours[name], *look)
            stamp(picture, symbol, *window.to_screen(x, z))
        # A rescuer stands on the marker that they place, and must not hide its number.
        reach = 1.3 * pane.symbol_px * self._scale / window.block_px
        for x, z, _ in poses.values():
            for cell, spot in still.markers.items():
                if abs(spot[0] - x) < reach and abs(spot[1] - z) < reach:
                    symbol = self._symbol(self._scene.items[cell], pane.symbol_px, 0)
                    stamp(picture, symbol, *window.to_screen(*spot))
        if self._ringed in still.markers and time_s >= self._cut_s:
            ring = symbols.ring_symbol(2.3 * pane.symbol_px * self._scale)
            stamp(picture, ring, *window.to_screen(*still.markers[self._ringed]))
        if name := pane.follows:
            title = ", ".join(filter(None, [f"{name} ({self._initials[name]})", self._scene.roles.get(name)]))
            picture.paste(
                lettering(f" {title} ", self._px(0.9 * pane.symbol_px), "white", self._colours[name])
            )
        return picture

    def _still(self, pane: Pane, window: Window, margin_px: int) -> _Still:
        """Return the pane's cached background. It has a margin, so that it serves while a rescuer walks on."""
        scene, kept = self._scene, self._stills.get(pane)
        is_current = kept and (kept.revision, kept.window.block_px) == (scene.revision, window.block_px)
        if kept and is_current:
            corner = kept.window.to_screen(window.west, window.north)
            if all(0 <= round(side) <= 2 * margin_px for side in corner):
                return kept
            markers = kept.markers
        else:
            sample = self._symbol(Item("marker", "1", *self._callsigns[:1]), pane.symbol_px, 0)
            width, height = sample.width / window.block_px, sample.height / window.block_px
            markers = sheets.spread_markers(scene.items, width, height)
        margin = margin_px / window.block_px
        size = window.size[0] + 2 * margin_px, window.size[1] + 2 * margin_px
        wider = Window(window.west - margin, window.north - margin, window.block_px, size)
        picture = self._floor.picture(wider)
        if pane.follows:
            sheets.draw_names(picture, wider, self._floor, self._px(0.62 * pane.symbol_px))
        elif self._floor.regions and not self._view:
            sheets.draw_regions(picture, wider, self._floor.regions, self._px(15))
        sheets.draw_things(
            picture,
            wider,
            scene.items,
            markers,
            lambda item: self._symbol(item, pane.symbol_px, window.block_px),
        )
        self._stills[pane] = _Still(scene.revision, wider, picture, markers)
        return self._stills[pane]

    def _symbol(self, item: Item, symbol_px: float, block_px: float) -> Image.Image:
        size_px = symbol_px * self._scale
        if item.thing == "marker":
            text = self._initials.get(item.owner, "") + item.marker
            return symbols.marker_symbol(text, self._colours.get(item.owner, INK), size_px)
        return symbols.thing_symbol(
            item.thing, {"rubble": block_px, "critical": size_px}.get(item.thing, 0.78 * size_px)
        )
