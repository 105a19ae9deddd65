"""Each fault gets a ValueError that names the place and the fix."""

import gzip
import os
import random
import sys

import pandas as pd
import pytest

from adalda.io import read_study, read_table, source
from tests.io.savings import WAYS, plain
from tests.io.test_exports import CLINICAL, EXPORTS
from tests.io.test_formats import CLS, GCT, GCT_13, GEO, MAXQUANT, MAXQUANT_SHEET
from tests.io.test_long import QPCR
from tests.lab import make_study, measurements

STUDY = make_study(n=12, p=5)
TEXT = plain(STUDY).decode()
LINES = TEXT.splitlines(keepends=True)


def with_cell(cell):
    frame = STUDY.astype(object)
    frame.loc["S04", "m3"] = cell
    return frame


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,,\n\n,,,\n", "is empty"),
        (LINES[0], "header but no rows"),
        (TEXT[:-20], "line 13 has . cells, but the header has 7. Is the file cut short"),
        (TEXT + "S12", "line 14 has 1 cell"),
        (TEXT.replace("S04,", "S04,,"), "line 6 has 8 cells"),
        (TEXT.replace("S04,normal,", "S04,"), "line 6 has 6 cells"),
        (TEXT.replace("\n", ",\n").replace("S04,normal,", "S04,"), "line 6 has 6 cells"),
        (TEXT.replace("\nS04", ",S04"), "line 5 has 14 cells"),
        (TEXT.replace("S04", '"S04'), "line 6: a quote opens and never closes"),
        (plain(with_cell("high")), "line 6, column 'm3': 'high' is not a number"),
        (plain(with_cell("high").T), "line 6, column 'S04': 'high' is not a number"),
        (plain(with_cell("1_000")), "'1_000' is not a number"),
        (plain(with_cell("5,123")), "'5,123' has a mark .*`decimal=`"),
        (plain(with_cell("-Inf")), "line 6, column 'm3': '-Inf' is infinite"),
        (plain(with_cell("1e300")), "'1e300' is infinite, or too large"),
        ("id\tClass\ta\nx\tA\t1.234\ny\tB\t567\n", "line 2, column 'a': the mark in '1.234'"),
        ('id,Class,a\nx,A,"1,234"\ny,B,"5,678"\n', "the mark in '1,234'"),
        ("id,Class\nx,A\ny,B\n", "no measurements"),
        (gzip.compress(TEXT.encode())[:-30], "damaged or cut short"),
        (WAYS["Excel"](STUDY)[:-200], "damaged or cut short"),
        (WAYS["Parquet"](STUDY)[:-200], "damaged or cut short"),
        (b"\x89HDF\r\n\x1a\n" + bytes(50), "damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "neither text"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[-30:],
)
def test_a_fault_is_named(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_study(write(content), "Class")


@pytest.mark.parametrize("frame", [STUDY, STUDY.T, STUDY.replace({"tumor": "1", "normal": "0"})])
def test_a_wrong_label_gets_the_nearest_names(write, frame):
    with pytest.raises(ValueError, match=r"no column 'Clas'\. Did you mean 'Class'"):
        read_study(write(plain(frame)), "Clas")


def test_no_label_gets_the_candidates(write):
    with pytest.raises(ValueError, match=r"`label=`\. It might be 'Class'"):
        read_study(write(TEXT))


def test_too_many_classes(write):
    frame = pd.DataFrame({"y": [f"c{i // 3}" for i in range(603)], "x": 0.5})
    with pytest.raises(ValueError, match="201 classes, and the limit is 200"):
        read_study(write(plain(frame)), "y")


def test_a_file_past_the_limit_is_refused_unread(write):
    path = write("")
    os.truncate(path, source.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="over 4 GiB"):
        read_table(path)


def test_the_limits_hold_after_decompression(write, monkeypatch):
    with pytest.raises(ValueError, match="expands more than 300-fold"):
        read_table(write(gzip.compress(b"0," * 2**20) * 5000))
    monkeypatch.setattr(source, "MAX_BYTES", 500)
    for way in ("gzip", "bzip2", "xz", "Excel"):
        with pytest.raises(ValueError, match="the limit for text and Excel"):
            read_table(write(WAYS[way](STUDY.iloc[[0] * 50])))
    monkeypatch.setattr(source, "MAX_VALUES", 50)
    with pytest.raises(ValueError, match="limit in memory is 50"):
        read_table(write(WAYS["Parquet"](STUDY)))


@pytest.mark.parametrize(
    ("start", "module", "extra"),
    [(b"PAR1", "pyarrow.parquet", "parquet"), (b"\x89HDF", "anndata", "anndata")],
)
def test_a_missing_extra_says_how_to_install_it(write, monkeypatch, start, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install 'adalda\[{extra}\]'"):
        read_table(write(start))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "maxquant"}, "lacks MaxQuant's 'Protein IDs'"),
        ({"format": "fragpipe"}, "lacks FragPipe's 'Protein'"),
        ({"format": "olink"}, "lacks Olink's rows"),
        ({"format": "biocrates"}, "lacks Biocrates' row"),
        ({"format": "plink"}, "does not start with FID IID"),
        ({"format": "npy"}, "damaged or cut short"),
        ({"format": "exel"}, "Did you mean 'excel'"),
        ({"samples_in": "across"}, "must be 'rows' or 'columns'"),
        ({"decimal": ";"}, "decimal must be"),
        ({"exclude": "m1"}, "a list of names, not one string"),
        ({"separator": "::"}, "A separator is one character"),
        ({"header_line": 99}, "no header on line 99"),
        ({"feature_column": "gene"}, "has its features in columns"),
        ({"group_pattern": "("}, "is no regular expression"),
        ({"group_pattern": "S", "groups": False}, "does not apply beside"),
        ({"features": ["other"]}, "None of the listed features"),
    ],
)
def test_an_option_that_does_not_fit_is_named(write, options, message):
    with pytest.raises(ValueError, match=message):
        read_study(write(TEXT), "Class", **options)


def mutate(text, rng):
    pieces = [*'\t,;"\n\r #!:.-+_0e\x1f', "NA", "Class", "\n\n", "1e999", "²", "9" * 30]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        lines = text.splitlines(keepends=True) or [""]
        line = rng.randrange(len(lines))
        text = rng.choice(
            [
                text[:at] + rng.choice(pieces) + text[at:],
                text[:at] + rng.choice(pieces) + text[at + rng.randint(1, 9) :],
                text[:at] + text[at + rng.randint(1, 40) :],
                text[:at],
                "".join(lines[:line] + lines[line + 1 :]),
                "".join(lines[: line + 1] + lines[line:]),
            ]
        )
    return text


SEEDS = {
    "rows": (TEXT, "Class", None),
    "columns": (plain(STUDY.T, sep=";", decimal=",").decode(), "Class", None),
    "sheet": (plain(measurements(STUDY).T).decode(), "Class", plain(STUDY[["Class"]]).decode()),
    "gct": (GCT, None, CLS),
    "gct 1.3": (GCT_13, "tissue", None),
    "geo": (GEO, "disease", None),
    "maxquant": (MAXQUANT, "group", MAXQUANT_SHEET),
    "long": (plain(STUDY.melt("Class", ignore_index=False)).decode(), "Class", None),
    "qpcr": (QPCR, "y", "Sample,y\na,ill\nb,well\n"),
    **{kind: (text, "group", CLINICAL) for kind, text in EXPORTS.items()},
}


@pytest.mark.parametrize("kind", SEEDS)
def test_fuzzed_files_give_a_study_or_our_own_message(write, kind):
    data, label, sheet = SEEDS[kind]
    rng, read = random.Random(kind), 0
    for _ in range(int(os.environ.get("ADALDA_FUZZ", 150))):
        texts = [data, sheet]
        at = rng.randrange(2) if sheet else 0
        texts[at] = mutate(texts[at], rng)
        try:
            study = read_study(write(texts[0]), label, sheet and write(texts[1], "sheet.txt"))
        except ValueError as error:
            message = str(error)
        else:
            read += 1
            message = study.summary()
            assert study.X.shape == (len(study.y), len(set(study.features)))
        assert message.endswith((".", "?")), texts  # Python's and NumPy's own do not.
    assert read
