"""The OpenShift versions that an installed operator declares."""

import re

from gitops.catalog import channels, openshift
from gitops.catalog.releases import Version
from gitops.kube.fields import Obj
from gitops.kube.objects import annotation

_NEWEST = re.compile(
    rf"""{re.escape(openshift.MAX_VERSION_PROPERTY)}"\s*,\s*"value"\s*:\s*"?([\d.]+)"""
)


def newest_openshift(csv: Obj) -> Version | None:
    """The last minor version that OLM allows beside this ClusterServiceVersion, if it names one."""
    # Not parsed as JSON: authors write the value as a number too, and 4.20 would read as 4.2.
    named = (_NEWEST.search(annotation(csv, key)) for key in openshift.OPERATOR_PROPERTIES)
    return next((channels.release_named(match[1]) for match in named if match), None)
