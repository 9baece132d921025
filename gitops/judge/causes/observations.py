"""What the API shows of a failed link that no rule explains. It is told, and nothing is blamed."""

import re
from collections.abc import Callable, Iterator

from gitops.catalog.cards import with_device
from gitops.contracts.reasons import symptoms
from gitops.contracts.reasons.symptoms import IGNORED, NO_IMAGE, NO_MODULE, POD_FAILS, WRONG_COUNT
from gitops.judge.causes import devices, images, kubevirt, labels, rdma, sriov
from gitops.judge.causes.case import Case, warnings_by_object
from gitops.judge.causes.operators import trouble
from gitops.judge.context import Context
from gitops.judge.operands import containers
from gitops.judge.operands.containers import quotable
from gitops.judge.operands.missing_pods import steady_message
from gitops.kube.fields import Obj, dig, items, text
from gitops.kube.objects import key_of, kind_of, name_of, namespace_of, owner_of
from gitops.kube.paths import dotted_path, nested_values
from gitops.kube.quoting import publishable, some
from gitops.kube.selectors import describe
from gitops.stack.pod_settings import read_image, stated_env

_MOST_EVENTS = 2
_ALIKE = 100
_MOST_READ = 5_000
_ERROR = re.compile(r"\b(error|fatal|panic|failed|could not|cannot|unable)\b", re.IGNORECASE)
_OF_HARDWARE = POD_FAILS | NO_MODULE | NO_IMAGE | WRONG_COUNT | symptoms.LAYOUT_FAILS
_OF_AN_OPERATOR = IGNORED | symptoms.REFUSED | NO_IMAGE | NO_MODULE | symptoms.NO_POD
_FAILURE_TYPES = ("Error", "Degraded", "Failed", "Failure")
#: A word with one of these is a name, a path or a version, and not one that any sentence may hold.
_DISTINCT = re.compile(r"[a-z].*[-_./:\d]|[-_./:\d].*[a-z]|\d\.\d", re.IGNORECASE)


def _values_in_git(context: Context) -> dict[str, list[tuple[Obj, str]]]:
    """Each name and image that an operator's object states, with that object and the field."""
    places: dict[str, list[tuple[Obj, str]]] = {}
    manifests = {key_of(each.manifest): each.manifest for each in context.stack.placements}
    for manifest in manifests.values():
        for path, held in nested_values(manifest.get("spec"), ("spec",)):
            value = read_image(held).path if isinstance(held, dict) else held
            is_name = str(path[-1]).endswith("Name") and path[-1] != "moduleName"
            if value and isinstance(value, str) and (is_name or _DISTINCT.search(value[:200])):
                places.setdefault(value, []).append((manifest, dotted_path(path)))
    return places


def named_in_git(case: Case) -> str:
    """The fields of the link's objects that hold a name of which another program complains."""
    image = images.pulled_image(case)
    lines = (*case.said, *(text(event, "message") for event in case.pod_warnings))
    words = [word.strip(".:") for line in lines for word in re.findall(r"[\w./:@+-]+", line)]
    words = [image, re.sub(r"(@.*|:[^/]*)$", "", image)] if image else words
    places, own = case.context.once(_values_in_git), [each.manifest for each in case.placements]
    found = (
        f"{word} at {field} of {key_of(manifest)}"
        for word in dict.fromkeys(words)
        for manifest, field in places.get(word, ())
        if any(manifest is each for each in own)
    )
    fields = list(found)
    return f"Git has {some(fields, 2)}" if fields else ""


def _is_news(case: Case, obj: Obj) -> bool:
    """Whether its message is one that the link has not quoted."""
    return quotable(text(obj, "message"))[:_ALIKE] not in publishable(case.finding.message)


def _event(event: Obj) -> str:
    return f'{text(event, "reason")} "{quotable(steady_message(event))}"'


def _containers_words(case: Case) -> Iterator[str]:
    """A link quotes one container's last line, which is often that of its cleanup."""
    told = containers.crashed_container(case.pod)
    for status in containers.statuses_of(case.pod) if told else ():
        if not containers.has_crashed(status):
            continue
        if status is not told:
            yield containers.describe_failure(status)
        lines = text(containers.last_end(status), "message")[-_MOST_READ:].splitlines()
        error = quotable(next(filter(_ERROR.search, lines), ""))
        if error not in containers.describe_failure(status):
            yield f'the first error of {text(status, "name")} is "{error}"'


def _pod_warnings(case: Case) -> Iterator[str]:
    firsts = {text(event, "reason"): event for event in reversed(case.pod_warnings)}
    newest = [event for event in case.pod_warnings if firsts[text(event, "reason")] is event]
    for event in newest[:_MOST_EVENTS]:
        if _is_news(case, event):
            yield f"the pod's event {_event(event)}"


def _failing_neighbours(case: Case) -> Iterator[str]:
    """A link that waits may wait for a pod whose own link comes later, and is folded under it."""
    if not (case.pod and POD_FAILS.fits(case.link, case.finding.reason)):
        return
    pods = case.snapshot.pods_on(case.node.name)
    others = (p for p in pods if namespace_of(p) == namespace_of(case.pod) and p != case.pod)
    # Behind a pod that fails by itself, other operands only follow. A test pod may say why.
    telling = (p for p in others if not case.failing or owner_of(p).get("kind") != "DaemonSet")
    if said := next(filter(None, map(trouble, telling)), ""):
        yield f"beside it, {quotable(said)}"


def _operators_words(case: Case) -> Iterator[str]:
    if not (case.owner and _OF_AN_OPERATOR.fits(case.link, case.finding.reason)):
        return
    live = case.snapshot.peek(kind_of(case.owner), name_of(case.owner), namespace_of(case.owner))
    conditions = items(live, "status", "conditions")
    errors = [
        c for c in conditions if c.get("type") in _FAILURE_TYPES and c.get("status") == "True"
    ]
    unmet = [c for c in conditions if c.get("type") == "Ready" and c.get("status") == "False"]
    if (first := next((c for c in (*errors, *unmet) if c.get("message")), {})) and _is_news(
        case, first
    ):
        yield f'{key_of(case.owner)} says "{quotable(text(first, "message"))}"'
    for obj in filter(None, (live, case.subject.daemon_set)):
        key = key_of(obj)
        for event in (case.context.entry((key.kind, key.name), warnings_by_object) or ())[:1]:
            if _is_news(case, event) and key.namespace in ("", namespace_of(event)):
                yield f"{key} last had the event {_event(event)}"


def _refused_deployment(context: Context, namespace: str) -> Obj:
    events = (
        event
        for (kind, _), own in context.once(warnings_by_object).items()
        for event in own
        if kind == "ReplicaSet" and namespace_of(event) == namespace
    )
    return next(events, {})


def _installation_warnings(case: Case) -> Iterator[str]:
    """OLM says only that a Deployment is not available, where admission refuses its pod."""
    if symptoms.NOT_INSTALLED.fits(case.link, case.finding.reason):
        home = case.finding.names.get("namespace", "")
        if event := case.context.once(_refused_deployment, home):
            name = text(event, "involvedObject", "name")
            yield f"ReplicaSet {name} last had the event {_event(event)}"


def _asked_of_the_pod(case: Case) -> Iterator[str]:
    """It names no variable's value, since one may be secret."""
    if not (settings := case.subject.settings):
        return
    image = settings.image
    asked = [f"version {image.version}"] if image and image.version else []
    blocks = (dig(case.owner, *path.split(".")) for path in settings.paths)
    stated = {name for block in blocks if isinstance(block, dict) for name in stated_env(block)}
    variables = sorted(stated.union(settings.env))
    asked += [f"the variables {some(variables, 6)}"] if variables else []
    asked += [f"ConfigMap {name}" for name in settings.config_maps]
    if asked:
        yield f"{key_of(case.owner) if case.owner else 'Git'} asks for {', '.join(asked)}"


def _hardware(case: Case) -> Iterator[str]:
    vendor = devices.vendor_of(case)
    if not (vendor and _OF_HARDWARE.fits(case.link, case.finding.reason)):
        return
    seen, has = case.seen, []
    for pci_id in seen.of_vendor(vendor.pci_id):
        cards = with_device(*pci_id.split(":", 1))
        kind = cards[0].name if cards else f"class {seen.classes.get(pci_id) or 'unknown'}"
        has.append(f"{seen.devices[pci_id]} of {pci_id} ({kind})")
    facts = [some(has, 3)] if has else []
    if seen.modules:
        loaded = " and ".join(sorted(seen.modules.intersection(vendor.kernel_modules)))
        facts.append(f"{loaded or 'no ' + vendor.kernel_modules[0]} loaded")
    if case.link in ("Driver", "Module") and (kernel := case.node.info("kernelVersion")):
        facts.append(f"kernel {kernel}")
    steering = (*vendor.layout_labels, *vendor.admin_labels)
    if chosen := {key: case.node.labels[key] for key in steering if key in case.node.labels}:
        facts.append(describe(chosen))
    if facts:
        yield f"the node has {', '.join(facts)}"


#: The most telling first.
OBSERVERS: tuple[Callable[[Case], Iterator[str]], ...] = (
    *(_containers_words, _pod_warnings, _failing_neighbours),
    *(_operators_words, _installation_warnings, _asked_of_the_pod),
    *(labels.rules_asked, rdma.ports_asked, sriov.ports_asked, kubevirt.ids_asked, _hardware),
)
