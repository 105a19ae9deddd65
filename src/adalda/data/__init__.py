"""The one study type, the kinds of matrix that it holds, and the checks of its samples."""

from adalda.data.study import Study

__all__ = ["Study"]
