"""Files to one labelled table type, and results to CSV.

Data flows from `source` (bytes, text) through `rows` and `header` to a `grid` of cells, which
`orientation` and `roles` make a `table`. `formats` has the files with a structure of their own.
`sheet`, `labels` and `groups` then make the table a `study`.
"""

from adalda.io.files import read_names
from adalda.io.layout import Layout
from adalda.io.reading import read_study, read_table
from adalda.io.study import Study
from adalda.io.table import Table
from adalda.io.writing import format_csv

__all__ = ["Layout", "Study", "Table", "format_csv", "read_names", "read_study", "read_table"]
