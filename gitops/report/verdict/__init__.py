"""The views of one cluster's verdict."""

from gitops.contracts.verdict import Verdict
from gitops.report.verdict.markdown import markdown as as_markdown
from gitops.report.verdict.text import text as as_text


def formatted(verdict: Verdict, output: str) -> str:
    """The verdict in the format that `-o` names."""
    if output == "junit":
        from gitops.report.verdict.junit import junit

        return junit(verdict)
    return {"text": as_text, "json": as_json, "markdown": as_markdown}[output](verdict)


def as_json(verdict: Verdict) -> str:
    """The JSON document of the public contract."""
    return verdict.model_dump_json(indent=2) + "\n"
