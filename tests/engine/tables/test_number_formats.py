"""A workbook's cells are what a spreadsheet shows."""

import csv
import io
import re
import shutil
import subprocess
import zipfile
from datetime import datetime, time

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.scoring import read_responses
from models_engine.tables import read_shown_table, read_table
from models_engine.tables.number_formats import shown_date, shown_number

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
SHOWN = [
    (2.5, '"$"0.00', "$2.50"),
    (-2.5, '"$"0.00', "-$2.50"),
    (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
    (1234.5, ACCOUNTING, "$ 1,234.50"),
    (-3, ACCOUNTING, "$ (3.00)"),
    (0, ACCOUNTING, "$ -"),
    (12000, "#,##0", "12,000"),
    (2.675, "0.00", "2.68"),
    (2.5, "0", "3"),
    (-0.001, "0.0", "0.0"),
    (0.5, "#.0#", ".5"),
    (1234567, '0.0,,"M"', "1.2M"),
    (5551234, "000\\-0000", "555-1234"),
    (7, "000", "007"),
    (1 / 3, "0%", "33%"),
    (0.125, "0.0%", "12.5%"),
    (3, "+0;\\-0;0", "+3"),
    (-3, "0;[Red]0", "3"),
    (150, '[>100]"many";0', "many"),
    (5, '[>100]"many";0', "5"),
    (4, '0" kg"', "4 kg"),
    (4.5, 'General" m"', "4.5 m"),
    (0.5, "?/?", "1/2"),
    (1.5, "?/?", "3/2"),
    (1 / 3, "# ?/?", "1/3"),
    (2.75, "# ??/??", "2 3/4"),
    (2, "# ?/?", "2"),
    (0.5, "# ?/8", "4/8"),
    (12345, "0.00E+00", "1.23E+04"),
    (0.00012, "0.0E+00", "1.2E-04"),
    (99999, "0.00E+00", "1.00E+05"),
    (12345, "##0.0E+0", "12.3E+3"),
    (0.1 + 0.2, "General", "0.3"),
    (datetime(2026, 1, 2), "d\\-mmm", "2-Jan"),
    (datetime(2026, 1, 2), "dd/mm/yyyy", "02/01/2026"),
    (datetime(2026, 1, 2), "dddd, mmmm d, yy", "Friday, January 2, 26"),
    (datetime(2026, 1, 2, 15, 4, 5), "yyyy\\-mm\\-dd hh:mm:ss", "2026-01-02 15:04:05"),
    (time(15, 4), "h:mm AM/PM", "3:04 PM"),
    (time(0, 1, 35), "mm:ss", "01:35"),
]


def workbook(*cells):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["cell"])
    book.active.column_dimensions["A"].width = 40
    for row, (value, code, *_) in enumerate(cells, 2):
        book.active.cell(row, 1, value).number_format = code
    book.save(data)
    return data.getvalue()


def test_each_cell_is_read_as_it_is_shown_and_as_its_value():
    table = read_shown_table(workbook(*SHOWN), "t.xlsx")
    assert table.shown["cell"].tolist() == [shown for _, _, shown in SHOWN]
    assert table.values["cell"].tolist()[:3] == ["2.5", "-2.5", "1234.5"]
    assert table.dates["cell"].tolist() == [isinstance(value, datetime) for value, _, _ in SHOWN]


def converted(tmp_path, data, kind):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not on PATH")
    (tmp_path / "t.xlsx").write_bytes(data)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "out", "t.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    return (tmp_path / "out" / f"t.{kind.partition(':')[0]}").read_bytes()


@pytest.mark.slow
def test_libreoffice_shows_the_same_and_its_formulas_are_read(tmp_path):
    saved = converted(
        tmp_path, workbook(*SHOWN), "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true"
    )
    _, *rows = csv.reader(io.StringIO(saved.decode()))
    assert ["".join(cell.split()) for (cell,) in rows] == ["".join(shown.split()) for _, _, shown in SHOWN]

    formulas = workbook(*((formula, "General") for formula in ('="Ann has "&3', '=""', "=1-1", "=NA()")))
    assert read_table(converted(tmp_path, formulas, "xlsx"), "t.xlsx")["cell"].tolist() == [
        "Ann has 3",
        "0",
        "#N/A",
    ]


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.text('0#?.,%E+-/ ;"\\[]<>=1_*@$dmyhs', max_size=12)
)
def test_no_code_stops_the_reader(number, code):
    assert isinstance(shown_number(number, code), str)
    assert isinstance(shown_date(datetime(2026, 1, 2), code), str)


def test_a_date_whose_look_depends_on_the_reader_is_in_iso_form():
    assert read_shown_table(workbook((datetime(2026, 1, 2), "mm-dd-yy")), "t.xlsx").shown[
        "cell"
    ].tolist() == ["2026-01-02"]


def test_a_formula_with_only_a_stand_in_for_its_value_is_refused():
    """XlsxWriter's manual: it stores 0 as the result, and sets a flag to have the formulas worked out on opening."""
    original, data = zipfile.ZipFile(io.BytesIO(workbook(("=1+1", "General")))), io.BytesIO()
    with zipfile.ZipFile(data, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", original.read(name)))
    assert b"<v>0</v>" in data.getvalue()
    with pytest.raises(InputError, match="cell A2: its formula has never been worked out"):
        read_table(data.getvalue(), "t.xlsx")


def test_a_hidden_sheet_is_not_read():
    book, data = openpyxl.Workbook(), io.BytesIO()
    for sheet, cell in ((book.create_sheet("old"), "stale"), (book.create_sheet("new"), "fresh")):
        sheet.append(["trial"])
        sheet.append([cell])
    book["old"].sheet_state = "hidden"
    book.save(data)
    assert read_table(data.getvalue(), "t.xlsx", expected=["trial"])["trial"].tolist() == ["fresh"]


def test_compare_refuses_an_error_only_in_a_column_that_it_needs():
    table = "participant,item,answer,comment\np,i,{},#NAME?\nq,i,b,\n"
    assert len(read_responses(table.format("a").encode(), "r.csv")) == 2
    assert read_responses(table.format("#N/A").encode(), "r.csv", missing=["#N/A"])["answer"].tolist() == [
        "",
        "b",
    ]
    with pytest.raises(InputError, match="row 2: the cell under answer shows the error #N/A"):
        read_responses(table.format("#N/A").encode(), "r.csv")


def test_an_export_in_which_someone_typed_an_error_is_read():
    table = b"participant,item,answer,format\np,i,#N/A,text\np,j,a,choice\n"
    assert read_responses(table, "r.csv")["answer"].tolist() == ["#N/A", "a"]


def test_one_nul_is_named_with_its_line():
    with pytest.raises(InputError, match=r"t\.csv, line 3: there is a NUL character"):
        read_table(b"trial,text\na,One\nb,Tw\0o\n", "t.csv")
