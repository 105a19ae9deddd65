"""Files to a study, and results to CSV.

Data flows from `source` (bytes, text) through `rows` and `header` to a `grid` of cells, which
`orientation` and `roles` make a table. `formats` has the files with a structure of their own.
`sheet`, `labels` and `groups` then give the table's samples their classes and subjects.
"""

from adalda.data import Study
from adalda.io.files import read_names
from adalda.io.layout import Layout
from adalda.io.reading import read_study, read_table
from adalda.io.writing import format_columns, format_csv, format_frame

Table = Study
"""What `read_table` returns: a study whose samples have no classes."""

__all__ = [
    "Layout",
    "Study",
    "Table",
    "format_columns",
    "format_csv",
    "format_frame",
    "read_names",
    "read_study",
    "read_table",
]
