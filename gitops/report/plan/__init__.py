"""The views of a plan."""

from gitops.plan.model import Action, Plan
from gitops.report.plan.markdown import markdown as as_markdown
from gitops.report.plan.text import text as as_text


def formatted(plan: Plan, output: str, threshold: Action | None = None) -> str:
    """The plan in the format that `-o` names. In JUnit, a cluster that meets `threshold` fails."""
    if output == "junit":
        from gitops.report.plan.junit import junit

        return junit(plan, threshold)
    return {"text": as_text, "json": as_json, "markdown": as_markdown}[output](plan)


def as_json(plan: Plan) -> str:
    return plan.model_dump_json(indent=2)
