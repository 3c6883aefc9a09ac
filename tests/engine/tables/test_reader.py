"""Files as people save them give the same table, or a message with the file, the row and the cause."""

import csv
import io
from datetime import date

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models_engine.errors import InputError
from models_engine.tables import delimited, read_table, reader

HEADER = ["participant", "item", "answer"]
ROWS = [["007", "café, crème", "NA"], ["Zoë", 'the "big" one; 5 €', ""], ["3", "two\nlines", "0,5"]]


def as_csv(rows, separator=",", encoding="utf-8", ending="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue().encode(encoding)


def as_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


def read(data, **options):
    return read_table(data, "file.csv", expected=HEADER, **options)


def assert_holds(data, rows=ROWS, **options):
    table = read(data, **options)
    assert (list(table.columns), table.to_numpy().tolist()) == (HEADER, rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_separators_and_encodings(separator, encoding):
    assert_holds(as_csv([HEADER, *ROWS], separator, encoding))


@pytest.mark.parametrize("save", [as_csv, lambda rows: as_workbook(Data=rows)], ids=["csv", "xlsx"])
@pytest.mark.parametrize(
    "rows",
    [
        [[" Participant", "ITEM ", "Answer"], *ROWS],
        [[], HEADER, ROWS[0], [], ["", " ", ""], *ROWS[1:], []],
        [["Study 1, wave 2"], ["Exported", "today"], [], HEADER, *ROWS],
        [["Study 1"], list("abcdefghij"), HEADER, *ROWS],
        [["sep=,"], HEADER, *ROWS],
        [[*row, "", ""] for row in (HEADER, *ROWS)],
        [["", *row] for row in (HEADER, *ROWS)],
        [HEADER, ROWS[0], ["Participant", "Item", "Answer"], *ROWS[1:]],
        [HEADER, *([f" {cell}\xa0" for cell in row] for row in ROWS)],
    ],
    ids=["case", "empty rows", "title", "wide title", "sep", "trailing", "leading", "joined", "padded"],
)
def test_layouts(save, rows):
    assert_holds(save(rows))


@pytest.mark.parametrize("save", [as_csv, lambda rows: as_workbook(Data=rows)], ids=["csv", "xlsx"])
@pytest.mark.parametrize("rows_between", [1, 60])
def test_a_joined_file_s_own_header_names_its_rows(save, rows_between):
    longer = ["Answer", *"abcdefg", "item", "participant"]
    rows = [[*HEADER, "note"], *[["p", "1", "x", "n"]] * rows_between, longer, ["y", *"1234567", "2", "q"]]
    table = read(save([*rows, HEADER[::-1], ["z", "3", "r"]]))
    assert table[[*HEADER, "note", "g"]].to_numpy().tolist()[rows_between - 1 :] == [
        ["p", "1", "x", "n", ""],
        ["q", "2", "y", "", "7"],
        ["r", "3", "z", "", ""],
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_joined_file_may_start_with_a_byte_order_mark_and_a_quote(encoding):
    first, second = "participant,item,answer\np,1,x\n", '"item","participant","answer"\n2,q,y\n'
    assert_holds(first.encode(encoding) + second.encode(encoding), [["p", "1", "x"], ["q", "2", "y"]])


def test_a_row_that_holds_a_column_s_name_or_two_is_no_header():
    rows = [["p", "item", "answer"], ["q", "answer", "answer"]]
    assert_holds(as_csv([HEADER, *rows]), rows)


def test_rows_are_numbered_as_in_a_spreadsheet():
    rows = [["Title"], [], HEADER, ROWS[2], [], ROWS[0]]
    assert list(read(as_csv(rows)).index) == list(read(as_workbook(Data=rows)).index) == [4, 6]


def test_a_workbooks_cells_become_text_from_the_sheet_that_fits():
    data = as_workbook(Notes=[["Read me"]], Data=[HEADER, [7, 2.5, True], [8.0, "01", None]])
    assert_holds(data, [["7", "2.5", "TRUE"], ["8", "01", ""]])


def test_a_workbook_s_dates_formats_and_merged_cells_are_read():
    workbook = openpyxl.Workbook()
    for row in (HEADER, ["p", date(2024, 1, 2), 0.5], [None, "one_x000D_\ntwo", 7]):
        workbook.active.append(row)
    workbook.active.merge_cells("A2:A3")
    workbook.active["C2"].number_format, workbook.active["C3"].number_format = "0%", "000"
    workbook.save(file := io.BytesIO())
    assert_holds(file.getvalue(), [["p", "2024-01-02", "50%"], ["p", "one\r\ntwo", "007"]])


def test_mapped_columns_replace_those_of_the_same_name():
    data = as_csv([["Subject ID", "Picture", "item", "answer"], ["p", "cat.png", "1", "cat"]])
    assert_holds(data, [["p", "cat.png", "cat"]], columns={"participant": "subject id", "item": "PICTURE"})


def test_columns_can_be_swapped():
    table = read(as_csv([HEADER, ["a", "b", "c"]]), columns={"item": "answer", "answer": "item"})
    assert table.iloc[0].to_dict() == {"participant": "a", "answer": "b", "item": "c"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "file.csv is empty"),
        (b"\n ,\n", "file.csv is empty"),
        (b"item,Item\n1,2\n", "file.csv, row 1: two columns are named 'item'"),
        (b"item,answer\na,b\nc,0,5\n", "file.csv, row 3: the row has more cells than the header's 2"),
        (b"item,answer\na,b\nc,1,2,3,4,5,6\n", "file.csv, row 3: the row has more cells"),
        (
            b"item,answer,a,b\nanswer,item,a\n1,2,3,4\n",
            "file.csv, row 3: the row has more cells than the header's 3",
        ),
        (b'item,answer\na,b\nc,"d\ne,f\n', "file.csv, row 3: a quote is never closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "file.csv, line 1: the text is not UTF-8"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "file.csv is an xls workbook, or has a password"),
        (as_workbook(Data=[HEADER])[:900], "file.csv cannot be read as a workbook"),
        (as_workbook(A=[HEADER], B=[HEADER]), "the sheets 'A' and 'B' both hold such a table"),
        (as_workbook(A=[HEADER, *[[]] * 999, {"XFD": 1}]), "too large: the limit is 5,000,000 cells"),
        (",".join(map(str, range(1001))).encode(), "too large: the limit is 1,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"item": "image"}, "no column 'image'. Its columns are part"),
        ({"a": "item", "b": "Item"}, "two names"),
    ],
)
def test_faults_in_a_mapping(columns, message):
    with pytest.raises(InputError, match=message):
        read(as_csv([HEADER]), columns=columns)


@pytest.mark.parametrize(
    ("module", "limit", "unit"),
    [(reader, "MAX_BYTES", "bytes"), (delimited, "MAX_ROWS", "rows"), (delimited, "MAX_CELLS", "cells")],
)
def test_limits(monkeypatch, module, limit, unit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=f"file.csv is too large: the limit is 2 {unit}"):
        read(as_csv([HEADER, *ROWS]))


@pytest.mark.parametrize("cell", ["−2", "é", "µ", "°", "±1", "’", "…"])
def test_one_sign_in_a_utf_8_file_is_not_taken_for_windows_text(cell):
    assert read_table(f"id;x\n1;1e-3\n1;1,5E+2\n1;{cell}\n1;+3".encode(), "file.csv")["x"].iloc[2] == cell


def _rows(alphabet):
    cell = st.text(alphabet, min_size=1, max_size=8).map(str.strip).filter(bool)
    return st.lists(st.lists(cell, min_size=3, max_size=3), min_size=1, max_size=4)


@settings(max_examples=80)
@given(
    _rows("ab1 ,;\t|\"'\néÃ©ß€猫я🙂"),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_unicode_cells_come_back(rows, separator, encoding):
    assert_holds(as_csv([HEADER, *rows], separator, encoding), rows)


@given(_rows("abc1 ,;éüñ’€"), st.sampled_from(["\r\n", "\n", "\r"]))
def test_cells_come_back_with_any_line_ending(rows, ending):
    assert_holds(as_csv([HEADER, ["é ", "x", "y"], *rows], ";", "utf-8", ending), [["é", "x", "y"], *rows])


@pytest.mark.parametrize("ending", ["\r\n", "\n", "\r"])
@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "José"), ("cp1251", "Аня"), ("gbk", "小明")])
def test_a_code_page_is_refused_with_its_line(encoding, word, ending):
    message = "file.csv, line 3: the text is not UTF-8. Save the file as CSV UTF-8, or xlsx."
    with pytest.raises(InputError, match=message):
        read(as_csv([HEADER, ["p", "1", "x"], [word, "2", "y"]], ";", encoding, ending))


@settings(max_examples=150)
@given(st.binary(max_size=60) | st.text('ab,;"\n\r \0\ufeff', max_size=40).map(str.encode))
def test_any_bytes_give_text_cells_or_a_message(data):
    try:
        texts = read(data).to_numpy().ravel().tolist()
    except InputError as error:
        texts = [str(error)]
        assert texts[0].startswith("file.csv")
    assert all(isinstance(text, str) for text in texts)
