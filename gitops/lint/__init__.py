"""Finds what is wrong with manifests before they reach a cluster."""

from gitops.lint.checking import cross_check, mistakes
from gitops.lint.findings import RULES, Finding, Report, Severity

__all__ = ["RULES", "Finding", "Report", "Severity", "cross_check", "mistakes"]
