"""Files to one labelled table type, and results to CSV."""

from adalda.io.study import Study
from adalda.io.table import Table
from adalda.io.writing import format_csv

__all__ = ["Study", "Table", "format_csv"]
