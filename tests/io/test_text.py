"""Numbers, rows and our own CSV, against Python's `float` and `csv`."""

import csv
import io
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from adalda.data.notation import BREAK, Notation, as_numbers
from adalda.io import format_csv, read_names
from adalda.io.delimited import split_text


@given(st.lists(st.floats(), min_size=1), st.sampled_from(".,"))
def test_numbers_survive_either_decimal_mark(values, mark):
    row = BREAK.join(repr(value).replace(".", mark) for value in values)
    numbers, is_word = Notation(mark).parse([row], len(values))
    assert_array_equal(numbers[0], values)
    assert not is_word.any()


CELLS = ["1.5", " -2e3 ", "", "NA", "inf", "a", "1_2", "n.d.", "#x", "3\n", "\n", '"4"', "0x1"]


@given(st.lists(st.lists(st.sampled_from(["7"] * 20 + CELLS), min_size=3, max_size=3), min_size=2))
def test_numpys_parser_and_ours_agree(rows):
    joined = [BREAK.join(row) for row in rows]
    expected = Notation().parse(joined, 3)
    with mock.patch("adalda.data.notation._BLOCK_CELLS", 3):
        assert_array_equal(Notation().parse(joined, 3), expected)


@pytest.mark.parametrize("other", ["0.5", "0,5"])
@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "#N/A", ".", "n.d.", "<LOD", "< 0.1"])
def test_gaps(gap, other):
    numbers, is_word = as_numbers([gap, other])
    assert_array_equal(numbers, [np.nan, 0.5])
    assert not is_word.any()


@pytest.mark.parametrize("cell", ["-1\u202f234,5", "-1'234.5", "\u22121234.5", "-1.234,5"])
def test_typeset_numbers(cell):
    assert as_numbers([cell])[0] == -1234.5


@given(
    st.lists(st.lists(st.text('a1,;\t"\n', min_size=1), min_size=2, max_size=4), min_size=1),
    st.sampled_from(",;\t"),
)
def test_rows_agree_with_the_csv_module(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    assert [row.split(BREAK) for row in split_text(text.getvalue(), "", separator).joined] == rows


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-cells"])
def test_a_name_is_never_a_formula(write, name):
    text = format_csv([name], [[name]])
    assert list(csv.reader(io.StringIO(text))) == [[f"'{name}"]] * 2
    assert (
        read_names(write(format_csv(["feature", "weight"], [[name, 1]])))[0].strip() == name.strip()
    )


def test_a_csv_is_read_without_what_other_files_and_models_need(write):
    path = write("id,a,b\nx,1.5,2.5\ny,3.5,4.5\n")
    code = "import sys, adalda; adalda.read_table(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    others = {"adalda.model", "adalda.io.formats.parquet", "pandas", "scipy", "xopen"}
    assert others.isdisjoint(loaded)


def test_other_cells_stay_as_they_are():
    assert format_csv(["a"], [["007", "-1", "+", np.float64(-0.5), None]]) == "a\n007,-1,+,-0.5,\n"


def test_a_list_of_names_keeps_commas_and_spaces(write):
    assert read_names(write("1,6-glucose\r\n\r\nPC 34:1\r\n")) == ["1,6-glucose", "PC 34:1"]


@pytest.mark.parametrize("title", ["", "A title\nAnd; one, more\n"])
@pytest.mark.parametrize("corner", [["id"], []])
@pytest.mark.parametrize(
    ("separator", "name", "cells"),
    [
        (",", "taxon", ["1.5", "k;p;c"]),
        (",", "protein", ["1.5", "sp|P1|A"]),
        (";", "1,6-glucose", ["1,5", "2,5"]),
        (" ", "name", ["1,5", "2,5"]),
        ("\t", "a name", ["1,5", "two words"]),
    ],
)
def test_marks_inside_cells_are_no_separator(title, corner, separator, name, cells):
    rows = [[*corner, *"abcdefghijklmn", name], *[["x", *cells[:1] * 14, cells[1]]] * 9]
    assert split_text(title + "\n".join(map(separator.join, rows)), "").separator == separator
