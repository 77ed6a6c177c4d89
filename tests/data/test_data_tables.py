"""Delimited tables, as people save them."""

import bz2
import gzip
import hashlib
import io
import lzma
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from olsim.data import read_data
from olsim.data.formats import delimited
from olsim.errors import InputError

CLEAN = "a,b,Réel\n1.5,-2,1234.5\n0.25,3,7\n"
SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and blanks": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'a,b,Réel\n"1,5",-2,"1234,5"\n"0,25",3,7\n',
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": "a;b;Réel\n1,5;-2;1.234,5\n0,25;3;7\n",
    "thousands spaces": "a;b;Réel\n1,5;-2;1\u00a0234,5\n0,25;3;7\n",
    "typographic minus": CLEAN.replace("-2", "\u22122"),
    "accounts": "a,b,Réel\n150%,(2),$1234.5\n25%,3,$7\n",
    "title": "Report 2024,,\n,,\n" + CLEAN,
    "details": "Source,Office\nYear,2024\n\n" + CLEAN,
    "group names": "Inputs,,Output\n" + CLEAN,
    "units": CLEAN.replace("Réel\n", "Réel\n(m),[s],-\n"),
    "comments": "# made today\n" + CLEAN.replace("1234.5\n", "1234.5 # a, b\n# more\n"),
    "savetxt header": "# " + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "pandas index": ",a,b,Réel\n0,1.5,-2,1234.5\n1,0.25,3,7\n",
    "R row names": '"a" "b" "Réel"\n"x" 1.5 -2 1234.5\n"y" 0.25 3 7\n',
    "dates and totals": "day,a,b,Réel\n5 Jan 2024,1.5,-2,1234.5\n6 Jan 2024,0.25,3,7\nTotal,1,1,1",
    "times": "when,a,b,Réel\n2024-01-01 10:00,1.5,-2,1234.5\n2024-01-01 11:00,0.25,3,7\n",
    "serial dates": "Date,a,b,Réel\n45296,1.5,-2,1234.5\n45297,0.25,3,7\n",
    "remarks": 'a,b,Réel,note\n1.5,-2,1234.5,"one, ""two""\nthree"\n0.25,3,7,\n',
    "footer": CLEAN + "\nSource: the office, 2024 edition\nAll figures final,,\n",
    "joined files": CLEAN.replace("0.25", "\ufeffa,b,Réel\n0.25"),
    "ids": "ticket,a,b,Réel\n#1,1.5,-2,1234.5\n#2,0.25,3,7\n",
    "R row numbers": '"a" "b" "Réel"\n"287" 1.5 -2 1234.5\n"12.1" 0.25 3 7\n',
    "bare units": "day,a,b,Réel\n,m,s,MW\n2024-01-05,1.5,-2,1234.5\n2024-01-06,0.25,3,7\n",
    "yfinance": "Price,Close,Close,Close\nTicker,a,b,Réel\nDate,,,\n"
    "2024-01-05,1.5,-2,1234.5\n2024-01-08,0.25,3,7\n",
    "empty column": "a,remarks,b,Réel\n1.5,,-2,1234.5\n0.25,,3,7\n",
    "total and mean": "who,a,b,Réel\nx,1.5,-2,1234.5\ny,0.25,3,7\n"
    "Total,1.75,1,1241.5\nMean,0.9,0.5,621\n",
    "ctrl-z": CLEAN + "\x1a",
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Reads the given content, by the route of small files and by that of large ones."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE", 0)

    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_data(path, **options)

    return read


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(read, spelling):
    data = read(SPELLINGS[spelling])
    assert data.features.tolist() == [[1.5, -2], [0.25, 3]]
    assert data.targets.tolist() == [1234.5, 7]
    assert (data.names, data.target_name) == (("a", "b"), "Réel")


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "", "n/a", "oops", "#DIV/0!", "1_0", "2²"])
@pytest.mark.parametrize("row", [0, 1])
def test_a_bad_cell_is_named_with_its_round(read, cell, row):
    rows = ["0.1,0.2", "0.1,0.2"]
    rows[row] = f"{cell},0.3"
    with pytest.raises(InputError) as caught:
        read("alpha,beta\n" + "\n".join(rows), targets="none")
    assert f"t.csv, line {row + 2}, column 'alpha' (round {row + 1})" in str(caught.value)
    assert caught.value.key == ("file",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv is empty"),
        ("a,b\n", "header but no data rows"),
        ("0.1,0.2\nnan,0.3\n", r"line 2, column 1 \(round 2\): 'nan' is not a finite"),
        ("nan,nan\n1,2\n", "line 1, column 1"),
        ("0.1,oops\n1,2\n", "line 1, column 2.*set header = 1"),
        ("2024-01-01,oops\n2024-01-02,2\n", "line 1, column 2"),
        ("a,b\noops,oops\n1,2\n", "line 2, column 'a'"),
        ("1,\n1,2\n3,4\n", "line 1, column 2.*empty"),
        ("a,b\n1,\n2,3\n", "line 2, column 'b'.*empty"),
        ("a,b\n1,2 kg\n2,3 kg\n", "'2 kg' is not a number"),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cell, but the table has 2"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ('a,b\n1,"2\n3,4\n', "line 2: a quote is opened"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2: a quote is opened"),
        ("a;b\n1,234;1\n2,500;2\n", "line 2, column 'a': '1,234' can be 1234 or 1.234"),
        ("a;b\n1,5;2,5\n1.5;3,5\n", "line 3, column 'a'.*decimal mark"),
        ("loss\n1,5\n2,5\n", "can be one number or two"),
        ("<!DOCTYPE html><html>", "is a web page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not in a format"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, targets="none")


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n1,234;1\n", {"decimal": ","}, [[1.234, 1]]),
        ("a;b\n1,234;1\n", {"decimal": "."}, [[1234, 1]]),
        ("a;b\n1.234;1,5\n", {}, [[1234, 1.5]]),
        ("loss\n1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
        ("my loss\n1\n2\n", {}, [[1], [2]]),
        ("2020,2021\n1,2\n", {"header": True}, [[1, 2]]),
        ("7,8\n2020,2021\n1,2\n", {"header": 2}, [[1, 2]]),
        ("date,2020,2021\n2024-01-01,1,2\n", {}, [[1, 2]]),
        (",0,1\n0,5,6\n1,7,8\n", {}, [[5, 6], [7, 8]]),
        ("0,1\n1,0\n", {}, [[0, 1], [1, 0]]),
        ("a,b\nTrue,1\nFalse,2\n", {}, [[1, 1], [0, 2]]),
        ("1:2\n3:4\n", {"separator": ":"}, [[1, 2], [3, 4]]),
        ("a,b,c\n1,?,3\n4,5,6\n", {"columns": ["C", 1]}, [[3, 1], [6, 4]]),
        ("a,b,c\n1,2,3\n", {"target": "b"}, [[1, 3]]),
    ],
)
def test_options_and_edge_cases(read, content, options, expected):
    assert read(content, targets="none", **options).features.tolist() == expected


@pytest.mark.parametrize(
    ("options", "key", "message"),
    [
        ({"target": "reel"}, "target", "Did you mean 'Réel'"),
        ({"columns": [0]}, "columns", "Positions run from 1 to 3"),
        ({"columns": ["a", 1]}, "columns", "listed twice"),
        ({"columns": ["a"], "target": "a"}, "columns", "both the target and a feature"),
        ({"columns": ["a", "Réel"]}, "columns", "defaults to its last column"),
        ({"columns": []}, "columns", "at least one"),
        ({"positive": 1}, "positive", "no labels"),
        ({"width": 10**12}, "width", "100,000,000"),
        ({"encoding": "latin-99"}, "encoding", "no encoding"),
    ],
)
def test_bad_options_carry_their_key(read, options, key, message):
    with pytest.raises(InputError, match=message) as caught:
        read(CLEAN, **options)
    assert caught.value.key == (key,)


def test_it_says_what_it_assumed_and_where_cells_are(read):
    content = "Title;;;\n\nwho;a;b;y\nAnn;1,5;2;3\n;;;\nBo;4;5;6\n"
    data = read(content)
    assert data.locate(1, 1) == "t.csv, line 6, column 'b'"
    assert data.locate(0) == "t.csv, line 4"
    assert data.sha256 == hashlib.sha256(content.encode()).hexdigest()
    for words in ("title", "decimal mark is a comma", "target is column 'y'", "'who' (text)"):
        assert words in " ".join(data.notes)
    assert data.features.flags.c_contiguous
    assert not data.features.flags.writeable
    assert not data.targets.flags.writeable


def test_counters_and_unnamed_totals_are_warned_of(read):
    assert "count the rows" in read("id,a,y\n1,5,1\n2,3,0\n3,9,1\n").warnings[0]
    assert "line 4 is the sum" in read("1,5\n2,3\n3,9\n6,17\n").warnings[0]


def test_a_file_is_read_again_only_when_it_changes(read):
    first = read(CLEAN)
    assert read(CLEAN.replace(",7", ",70")).targets[1] == 70
    assert first.targets[1] == 7


def test_the_cache_and_missing_files(tmp_path):
    path = tmp_path / "losses.csv"
    path.write_text("1,2\n")
    assert read_data(path) is read_data(str(path))
    with pytest.raises(InputError, match=r"Did you mean 'losses\.csv'"):
        read_data(tmp_path / "loses.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_data(tmp_path)


@given(
    values=arrays(
        float,
        st.tuples(st.integers(1, 5), st.integers(2, 4)),
        elements=st.floats(allow_nan=False, allow_infinity=False),
    ),
    marks=st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", ".")]),
)
@example(values=np.array([[10.0, 0.0]]), marks=(";", ","))
def test_what_pandas_writes_comes_back_exactly(read, values, marks):
    text = io.StringIO()
    frame = pd.DataFrame(values).add_prefix("x")
    frame.to_csv(text, sep=marks[0], decimal=marks[1], index=False, float_format="%.17e")
    assert np.array_equal(read(text.getvalue(), targets="none").features, values)


@given(st.lists(st.sampled_from([*'1a,;:" \t\n\n#-.%\r', "0.5", "1 2:3", "é", "nan"]), max_size=25))
def test_any_text_gives_finite_numbers_or_an_input_error(read, pieces):
    try:
        data = read("".join(pieces))
    except InputError:
        return
    assert np.isfinite(data.targets).all()
    assert data.features.shape[0] == len(data.targets) > 0


@pytest.mark.parametrize(
    ("name", "header"), [("nyse_o.csv", 0), ("opera_electric_load.csv", 0), ("spambase.data", None)]
)
def test_public_tables_agree_with_pandas(public_data, name, header):
    expected = pd.read_csv(public_data / name, header=header, dtype=str).map(float)
    assert np.array_equal(read_data(public_data / name, targets="none").features, expected)


def test_text_files_import_neither_pandas_nor_numba(tmp_path):
    contents = {"small": "1,2\n", "large": "1,2\n" * 300_000, "sparse": "1 1:2\n" * 50_000}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    script = (
        "import sys, olsim; [olsim.read_data(path) for path in sys.argv[1:]];"
        "assert not {'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


@pytest.mark.parametrize(
    ("heading", "cells", "warned"),
    [
        ("Monat", [202011, 202012, 202101, 202102], True),
        ("when", [20240131, 20240130, 20240129], True),
        ("Month", [9, 10, 11, 12, 1, 2], True),
        ("Year", [2020, 2020, 2020, 2021], True),
        ("Month", [9, 2, 11, 5, 1, 7], False),
        ("day", [0, 0, 1, 1, 1], False),
        ("load", [201000, 202000, 203000], False),
    ],
)
def test_a_calendar_among_the_features_is_warned_of(read, heading, cells, warned):
    content = f"{heading},a,y\n" + "".join(f"{cell},5,1\n" for cell in cells)
    assert any("count the rows or the time" in text for text in read(content).warnings) == warned
    assert not any("count the rows" in text for text in read(content, date=heading).warnings)


@pytest.mark.parametrize(
    "dates",
    [
        ["Nov-23", "Dec-23", "Jan-24"],
        ["Dec 2023", "Jun 2024", "Jan 2025"],
        ["12/2023", "1/2024", "2/2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["30-Jan", "31-Jan", "1-Feb"],
        ["202311", "202312", "202401"],
    ],
)
def test_months_are_warned_of_only_if_they_run_backwards(read, dates):
    for order, warned in (dates, False), (dates[::-1], True):
        found = read("date,a,y\n" + "".join(f"{date},5,1\n" for date in order))
        assert any("run backwards" in text for text in found.warnings) == warned


def test_a_refusal_names_the_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Version", 3])
    book.create_sheet("Data").append(["a", "Actual"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"no column 'Actual'.*set sheet to another: 'Data'"):
        read_data(tmp_path / "t.xlsx", target="Actual")
