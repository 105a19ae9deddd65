"""The usual ways to save one study. Each takes the frame and returns a file's bytes."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np


def plain(frame, **options):
    return frame.to_csv(lineterminator="\n", **options).encode()


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(data):
    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("study.csv", data)
            archive.writestr("__MACOSX/._study.csv", b"\0")

    return binary(write)


def french(frame):
    text = frame.to_csv(sep=";", decimal=",", lineterminator="\r\n")
    return text.encode("cp1252")


def with_numbers_as(frame, spell):
    return frame.map(lambda cell: spell(cell) if isinstance(cell, float) and cell == cell else cell)


def in_r(frame, **options):
    return plain(frame, index_label=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC, **options)


def counted(frame, name, numbers):
    return frame.reset_index().set_axis(numbers).rename_axis(name)


WAYS = {
    "plain": plain,
    "tabs": lambda f: plain(f, sep="\t"),
    "bars": lambda f: plain(f, sep="|"),
    "French Excel": french,
    "Excel's sep line": lambda f: b"sep=;\r\n" + french(f),
    "UTF-16": lambda f: plain(f, sep="\t").decode().encode("utf-16"),
    "byte-order mark": lambda f: b"\xef\xbb\xbf" + plain(f),
    "old Mac lines": lambda f: plain(f).replace(b"\n", b"\r"),
    "all quoted": lambda f: plain(f, quoting=csv.QUOTE_ALL),
    "quoted decimal commas": lambda f: plain(f, decimal=","),
    "grouped digits": lambda f: plain(with_numbers_as(f, "{:,.2f}".format)),
    "German digits": lambda f: (
        plain(f.pipe(with_numbers_as, "{:_.2f}".format), sep=";")
        .replace(b".", b",")
        .replace(b"_", b".")
    ),
    "exponents": lambda f: plain(f, float_format="%.10E"),
    "title": lambda f: b"Plasma study, March run\n\n" + plain(f),
    "padded title": lambda f: b"Plasma study" + b"," * f.shape[1] + b"\n" + plain(f),
    "comments": lambda f: b"# made by an instrument, v2\n# on Monday\n" + plain(f) + b"# end\n",
    "footer": lambda f: plain(f) + b"\nExported by the core facility\n",
    "units": lambda f: plain(f).replace(b"\n", b"\n," + b",uM" * (f.shape[1] - 1) + b"\n", 1),
    "total": lambda f: plain(f) + b"Total," + b",1" * (f.shape[1] - 1) + b"\n",
    "empty lines": lambda f: plain(f).replace(b"\n", b"\n\n"),
    "empty rows": lambda f: plain(f).replace(b"\nS1", b"\n" + b"," * f.shape[1] + b"\nS1"),
    "trailing separators": lambda f: plain(f).replace(b"\n", b",,\n"),
    "trailing separator under the header only": lambda f: (
        plain(f).replace(b"\n", b",\n").replace(b",\n", b"\n", 1)
    ),
    "empty first column": lambda f: b"," + plain(f).replace(b"\n", b"\n,").removesuffix(b","),
    "spaces after commas": lambda f: plain(f, sep="\t").replace(b"\t", b"\t "),
    "pandas' row counter": lambda f: plain(f.reset_index()),
    "named row counter": lambda f: plain(counted(f, "No.", np.arange(len(f)) + 1)),
    "row counter with holes": lambda f: plain(counted(f, "Lfd", np.arange(len(f)) ** 2 + 5)),
    "row counter last": lambda f: plain(f.assign(k=np.arange(len(f)))),
    "label last": lambda f: plain(f[[*f.columns[1:], "Class"]]),
    "IDs last": lambda f: plain(f.assign(**{"Sample ID": f.index}), index=False),
    "remarks": lambda f: plain(f.assign(remark='said "fine",\nthen left')),
    "R's write.table": lambda f: in_r(f, sep=" "),
    "R's short header": in_r,
    "transposed": lambda f: plain(f.T),
    "transposed, names last": lambda f: plain(f.T.assign(**{"": f.columns}), index=False),
    "transposed with a title": lambda f: b"Plasma study\n" + plain(f.T, sep="\t"),
    "transposed with counters": lambda f: plain(f.reset_index().T.reset_index()),
    "gzip": lambda f: gzip.compress(plain(f)),
    "bzip2": lambda f: bz2.compress(plain(f)),
    "xz": lambda f: lzma.compress(plain(f)),
    "zip": lambda f: zipped(plain(f)),
    "Excel": lambda f: binary(f.to_excel),
    "Excel, from C4": lambda f: binary(lambda to: f.to_excel(to, startrow=3, startcol=2)),
    "Excel, transposed": lambda f: binary(f.T.to_excel),
    "Parquet": lambda f: binary(f.to_parquet),
    "Parquet with a counter": lambda f: binary(f.reset_index().reset_index().to_parquet),
}
