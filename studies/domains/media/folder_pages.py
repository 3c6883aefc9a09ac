"""A lab's own page in a study folder or an upload: which files belong to it, and its parameters.

A page can read every file that belongs to it. So it gets none by merely lying beside it, as an uncut film may.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from bs4 import BeautifulSoup
from django.core.files.uploadedfile import UploadedFile

from models_engine.errors import InputError
from models_engine.media.own_page import MAX_PAGE_FILES, SCRIPT_NAME, OwnPage
from models_engine.questions import fingerprint
from studies.importing.files import TABLE_SUFFIXES, Files, Folder, parse_json
from studies.importing.materials import PAGE_SUFFIXES, Materials, WrittenStimulus
from studies.modelling.media import keep, stored_path

MAX_PARAMETERS = 50_000
MAX_PAGE_BYTES = 200 * 2**20
_IN_A_STYLE = re.compile(r"""(?:url\(|@import)\s*["']?([^"'()\s]+)""")


def is_page(name: str) -> bool:
    return name.lower().endswith(PAGE_SUFFIXES)


class _File(NamedTuple):
    file: str


def _hashed(path: Path, name: str) -> _File:
    with path.open("rb") as file:
        return _File(hashlib.file_digest(file, "sha256").hexdigest())


def read_page(typed: str, typed_parameters: str, materials: Materials) -> OwnPage:
    folder = materials.folder
    entry = folder.name_of(typed)
    if len(typed_parameters) > MAX_PARAMETERS:
        raise InputError(f"the parameters may be {MAX_PARAMETERS:,} characters long")
    parameters = parse_json(typed_parameters, "the cell parameters") if typed_parameters.strip() else {}
    named = (_beside(entry, text) for text in _texts_in(parameters))
    names = _files_of(entry, folder) | {folder.name_of(name) for name in named if name in folder}
    if tables := sorted(name for name in names if "/" not in name and name.lower().endswith(TABLE_SUFFIXES)):
        raise InputError(f"{entry} would be able to read {tables[0]}. Give it what it needs in parameters")
    if len(names) > MAX_PAGE_FILES:
        raise InputError(f"{entry} has {len(names):,} files. A page may have {MAX_PAGE_FILES:,}")
    if sum(folder.path(name).stat().st_size for name in names) > MAX_PAGE_BYTES:
        raise InputError(f"the files of {entry} are larger than the limit of {MAX_PAGE_BYTES // 2**20} MB")
    files = {name: materials.stimulus_file(name, _hashed).file for name in sorted(names)}
    return OwnPage.read({"entry": entry, "files": files, "parameters": parameters})


@lru_cache(maxsize=8)
def _files_of(entry: str, folder: Folder) -> frozenset[str]:
    return frozenset([entry, *_own_folder(entry, folder), *_linked(entry, folder)])


def _own_folder(entry: str, folder: Folder) -> Iterator[str]:
    """Yield the files in the folder of the page's own name, such as draw/ for draw.html or draw/index.html."""
    stem = posixpath.splitext(entry)[0].casefold()
    above, _, name = stem.rpartition("/")
    prefixes = (f"{above}/",) if above and name == "index" else (f"{stem}/", f"{stem}_files/")
    return (path for path in folder.files if path.casefold().startswith(prefixes))


def _linked(entry: str, folder: Folder) -> Iterator[str]:
    """Yield the files that the page's markup names, and those that its style sheets do."""
    page = BeautifulSoup(folder.text(entry), "html.parser")
    addresses = [str(tag["src"]) for tag in page.select("[src]")]
    addresses += [str(tag["href"]) for tag in page.select("link[rel~=stylesheet i][href]")]
    if not any(_is_our_script(address) for address in addresses):
        raise InputError(
            f'{entry} cannot answer. Put <script src="{SCRIPT_NAME}"></script> before its own scripts'
        )
    styled = [address for tag in page.select("style") for address in _IN_A_STYLE.findall(tag.get_text())]
    yield from _present(entry, styled, folder)
    for address in addresses:
        if not address.strip() or _is_our_script(address) or address.startswith(("data:", "blob:", "#")):
            continue
        if address.startswith("/") or re.match(r"\w+:", address):
            raise InputError(
                f"{entry} loads {address[:100]}, and a page can reach no other address. "
                "Copy the file in, and name it by its path from the page"
            )
        name = folder.name_of(_beside(entry, address))
        yield name
        if name.lower().endswith(".css"):
            yield from _present(name, _IN_A_STYLE.findall(folder.text(name)), folder)


def _present(source: str, addresses: list[str], folder: Folder) -> Iterator[str]:
    """Yield the files that are there. A style sheet often names some that no browser asks for."""
    names = (_beside(source, address) for address in addresses if not address.startswith("data:"))
    return (folder.name_of(name) for name in names if name in folder)


def _is_our_script(address: str) -> bool:
    return not address.startswith("/") and ":" not in address and posixpath.basename(address) == SCRIPT_NAME


def _beside(source: str, address: str) -> str:
    """Return the path, from the folder's top, that a browser takes an address in this file to mean."""
    path = unquote(re.split("[?#]", address.strip().replace("\\", "/"))[0])
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), path))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)


def typed_parameters(page: OwnPage) -> str:
    return "" if page.parameters == {} else json.dumps(page.parameters, ensure_ascii=False)


def stored_files(page: OwnPage, owner_id: int) -> Mapping[str, Path]:
    return {name: stored_path(owner_id, "files", digest) for name, digest in page.files.items()}


def write_page(page: OwnPage, owner_id: int) -> WrittenStimulus:
    cells = {"stimulus": page.entry, "parameters": typed_parameters(page)}
    return WrittenStimulus(cells, dict(stored_files(page, owner_id)))


def with_parameters(page: OwnPage, typed: str, owner_id: int) -> OwnPage:
    if typed == typed_parameters(page):
        return page
    folder = Folder(page.entry, dict(stored_files(page, owner_id)))
    return read_page(page.entry, typed, Materials(folder))


def uploaded_page(uploads: Sequence[UploadedFile], typed: str, owner_id: int) -> OwnPage:
    """Keep a page that comes with all its files side by side, and return it."""
    pages = [str(upload.name) for upload in uploads if is_page(str(upload.name))]
    if len(pages) > 1:
        raise InputError(f"A step takes one page, not both {pages[0]} and {pages[1]}.")
    if sum(upload.size or 0 for upload in uploads) > MAX_PAGE_BYTES:
        raise InputError(f"A page’s files may have {MAX_PAGE_BYTES // 2**20} MB.")
    digests = {str(upload.name): keep(owner_id, "files", upload.chunks()) for upload in uploads}
    digests["index.html"] = digests.pop(pages[0])
    # In a folder of its own, it has the same files when the study is downloaded and loaded again.
    top = f"pages/{fingerprint(digests)[:12]}"
    files: Files = {
        f"{top}/{name}": stored_path(owner_id, "files", digest) for name, digest in digests.items()
    }
    try:
        return read_page(f"{top}/index.html", typed, Materials(Folder(pages[0], files)))
    except InputError as error:
        message = str(error).replace(f"{top}/index.html", pages[0]).replace(f"{top}/", "")
        raise InputError(f"{message.removesuffix('.')}.") from error
