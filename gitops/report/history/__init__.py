"""What `history` prints."""

from gitops.report.history.json import as_json
from gitops.report.history.text import text

__all__ = ["as_json", "text"]
