"""EML's HTML, as Markdown and as plain words."""

import io
import re

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter
from PIL import Image

from studies.design import markdown as pictures
from studies.importing.materials import Materials

ICON_PX = 26


class Text:
    """Turns EML's HTML into Markdown or plain words. `lost` lists what was not carried over, and where."""

    def __init__(self, materials: Materials) -> None:
        self.materials = materials
        self.lost: dict[str, dict[str, None]] = {}

    def lose(self, what: str, where: str) -> None:
        self.lost.setdefault(what, {})[where] = None

    def markdown(self, html: str) -> str:
        page = self._parsed(html)
        for tag in page.find_all(["icon", "img"]):
            name = self.file(tag.get_text().strip() if tag.name == "icon" else str(tag.get("src", "")))
            if name:
                data = self.materials.folder.read(name, pictures.MAX_BYTES)
                source = self.materials.picture(_as_icon(data, name) if tag.name == "icon" else data, name)
                tag.replace_with(page.new_tag("img", src=source, alt=str(tag.get("alt", ""))))
            else:
                tag.decompose()
        converter = MarkdownConverter(heading_style="atx", bullets="-", escape_misc=True)
        return re.sub(r"\n\s*\n\s*", "\n\n", converter.convert_soup(page)).strip()

    def plain(self, html: str) -> str:
        page = self._parsed(html)
        for tag in page.find_all(["icon", "img"]):
            self.lose(
                "Pictures in questions and options are not shown",
                tag.get_text().strip() or str(tag.get("src")),
            )
            tag.decompose()
        for tag in page.find_all(["br", "p", "li"]):
            tag.insert_before(" ")
        return " ".join(page.get_text().split())

    def file(self, name: str) -> str:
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

    def _parsed(self, html: str) -> BeautifulSoup:
        page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
        for tag in page.find_all(["script", "style", "svg", "iframe", "video", "audio", "object", "embed"]):
            self.lose("These tags in a text are left out", str(tag.name))
            tag.extract()
        return page


def _as_icon(data: bytes, name: str) -> bytes:
    pictures.media_type_of(data, name)
    with Image.open(io.BytesIO(data)) as picture:
        icon, out = picture.convert("RGBA"), io.BytesIO()
    icon.thumbnail((4 * ICON_PX, ICON_PX))
    icon.save(out, "PNG")
    return out.getvalue()
