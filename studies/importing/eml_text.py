"""EML's HTML as Markdown or as plain words, and the list of what could not be carried over."""

import io
import re
from typing import NamedTuple

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from PIL import Image

from studies.design.markdown import MAX_PICTURE_BYTES, media_type_of
from studies.design.problems import first_few
from studies.importing.materials import Materials

ICON_PX = 26
PICTURES = ["icon", "img"]
UNSHOWN = ["script", "style", "svg", "iframe", "video", "audio", "object", "embed"]


class Picture(NamedTuple):
    address: str
    description: str
    is_icon: bool

    @property
    def markdown(self) -> str:
        description = re.sub(r"[\\\[\]]", r"\\\g<0>", self.description)
        return f"![{description}]({self.address})"


class Text:
    """Turns EML's HTML into Markdown, and remembers what was not carried over, and where."""

    def __init__(self, materials: Materials) -> None:
        self.materials = materials
        self._lost: dict[str, dict[str, None]] = {}

    def lose(self, what: str, where: str) -> None:
        self._lost.setdefault(what, {})[where] = None

    @property
    def notes(self) -> list[str]:
        return [
            storable(f"From EML. {what}: {first_few(list(places))}.") for what, places in self._lost.items()
        ]

    def markdown(self, html: str) -> str:
        page = self._shown_part(html)
        for tag in page.find_all(PICTURES):
            if picture := self._picture(tag):
                tag.replace_with(page.new_tag("img", src=picture.address, alt=str(tag.get("alt", ""))))
            else:
                tag.decompose()
        converter = MarkdownConverter(heading_style="atx", bullets="-", escape_misc=True)
        return re.sub(r"\n\s*\n\s*", "\n\n", converter.convert_soup(page)).strip()

    def pictures(self, html: str) -> list[Picture]:
        """Return the pictures in the HTML that the folder has. They are then kept with the study."""
        return list(filter(None, map(self._picture, self._shown_part(html).find_all(PICTURES))))

    def stored(self, name: str, description: str, *, is_icon: bool = False) -> Picture:
        """Return one of the folder's pictures, which is then kept with the study."""
        data = self.materials.folder.read(name, MAX_PICTURE_BYTES)
        address = self.materials.picture(_as_icon(data, name) if is_icon else data, name)
        return Picture(address, description, is_icon)

    def _picture(self, tag: Tag) -> Picture | None:
        is_icon = tag.name == "icon"
        name = self._file(tag.get_text().strip() if is_icon else str(tag.get("src", "")))
        return self.stored(name, " ".join(str(tag.get("alt", "")).split()), is_icon=is_icon) if name else None

    def _file(self, name: str) -> str:
        """Return a picture's path in the folder, or "". If the stated path is wrong, its one namesake is taken."""
        folder = self.materials.folder
        if name in folder:
            return name
        found = [] if "://" in name else folder.namesakes(name)
        if len(found) == 1:
            self.lose("These pictures’ paths are wrong, and their namesakes are shown", name)
            return found[0]
        self.lose("These pictures are not in the folder, and are left out", name[:100])
        return ""

    def _shown_part(self, html: str) -> BeautifulSoup:
        page = _parsed(html)
        for tag in page.find_all(UNSHOWN):
            self.lose("These tags in a text are left out", str(tag.name))
            tag.extract()
        return page


def plain(html: str) -> str:
    """Return the words of the HTML on one line, without its pictures."""
    if "<" not in html and "&" not in html:
        return " ".join(storable(html).split())
    page = _parsed(html)
    for tag in page.find_all([*UNSHOWN, *PICTURES]):
        tag.extract()
    for tag in page.find_all(["br", "p", "li"]):
        tag.insert_before(" ")
    return " ".join(page.get_text().split())


def storable(text: str) -> str:
    """Return the text without what JSON can spell and a database cannot hold: NUL, and half of a character."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _parsed(html: str) -> BeautifulSoup:
    return BeautifulSoup(f"<div>{storable(html)}</div>", "html.parser")


def _as_icon(data: bytes, name: str) -> bytes:
    media_type_of(data, name)
    with Image.open(io.BytesIO(data)) as picture:
        icon, out = picture.convert("RGBA"), io.BytesIO()
    icon.thumbnail((4 * ICON_PX, ICON_PX))
    icon.save(out, "PNG")
    return out.getvalue()
