"""A plan as JUnit XML: a case a cluster, which fails exactly where `--fail-on` is met."""

from click import unstyle
from junitparser import Failure, TestCase, TestSuite

from gitops.kube.quoting import one_line
from gitops.plan.model import Action, Plan
from gitops.report.junit import document
from gitops.report.plan.text import text


def junit(plan: Plan, threshold: Action | None) -> str:
    suite = TestSuite("plan")
    for cluster in plan.clusters:
        case = TestCase(one_line(cluster.name), "plan")
        case.system_out = unstyle(text(Plan(clusters=[cluster])))
        if met := cluster.meeting(threshold) if threshold else []:
            case.result = [Failure(one_line(met[0].cause), met[0].action.value)]
        suite.add_testcase(case)
    for name in plan.unchanged:
        suite.add_testcase(TestCase(one_line(name), "plan"))
    return document("plan", suite)
