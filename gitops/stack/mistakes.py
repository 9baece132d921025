"""What the linter finds in the manifests, in the form in which the judge can cite it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitops.contracts.reasons.symptoms import Symptom
from gitops.kube.objects import Key
from gitops.stack.desired import Desired


class Mistake(NamedTuple):
    rule: str
    object: Key
    field: str
    message: str
    fix: str
    #: How it shows on a cluster.
    symptom: Symptom
    #: The resource, label, label's value or status reason that it is limited to, if any.
    about: str = ""


Linter = Callable[[Desired], Sequence[Mistake]]
