"""The checks that every user's zip passes before anything is unpacked."""

import io
import warnings
import zipfile

import pytest

from models_engine.errors import InputError
from models_engine.tables import zips


def zipped(*names, content=b"words", **stated):
    """`stated` changes what the zip's list of files says about each."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name in names:
            archive.writestr(name, content)
        for entry in archive.infolist():
            for field, value in stated.items():
                setattr(entry, field, value)
    return data.getvalue()


def unpacked(data, **options):
    with zips.open_zip(io.BytesIO(data), "a.zip", **options) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"no zip", "a.zip is damaged, or is not a zip"),
        (zipped("a").replace(b"words", b"wards"), "a.zip is damaged"),
        (zipped("../a"), "outside its folder"),
        (zipped("C:\\a"), "outside its folder"),
        (zipped("a", "./a"), "holds ./a twice"),
        (zipped("a", flag_bits=1), "has a password"),
        (zipped("a", compress_type=9), "Deflate64"),
        (zipped("a", file_size=10**9), "would unpack to more than"),
        (zipped("avi?o.png").replace(b"i?o", "ião".encode("cp850")), "name is not UTF-8: avi.o.png"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        unpacked(data)


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_UNPACKED_BYTES"])
def test_a_backup_may_be_of_any_size_but_may_not_expand_without_limit(monkeypatch, limit):
    monkeypatch.setattr(zips, limit, 1)
    with pytest.raises(InputError, match="more than 1 "):
        unpacked(zipped("a", "b"))
    assert unpacked(zipped("a", "b"), any_size=True) == {"a": b"words", "b": b"words"}
    with pytest.raises(InputError, match="would unpack to more than"):
        unpacked(zipped("a", file_size=10**9), any_size=True)
