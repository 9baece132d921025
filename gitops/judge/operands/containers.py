"""What a pod's containers say of themselves."""

from gitops.kube.fields import Obj, flag, items, mapping, number, text
from gitops.kube.quoting import publishable

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_NOT_STARTED = ("ContainerCreating", "PodInitializing")
_NEVER_RAN = ("StartError", "ContainerCannotRun")
_LAST_WORDS = 240


def statuses_of(pod: Obj) -> list[Obj]:
    """Its containers' statuses, in the order in which they start."""
    return items(pod, "status", "initContainerStatuses") + items(pod, "status", "containerStatuses")


def waits_for(status: Obj) -> str:
    return text(status, "state", "waiting", "reason")


def cannot_pull(pod: Obj) -> bool:
    return any(waits_for(status) in PULL_FAILURES for status in statuses_of(pod))


def last_end(status: Obj) -> Obj:
    """A crash loop shows as waiting and as terminated by turns. Both must read alike."""
    return mapping(status, "state", "terminated") or mapping(status, "lastState", "terminated")


def _fails(status: Obj) -> bool:
    has_exited = number(status, "state", "terminated", "exitCode")
    return bool(has_exited) or waits_for(status) not in ("", *_NOT_STARTED)


def has_crashed(status: Obj) -> bool:
    """It fails now, or is up again after a crash and not ready: a loop between two falls."""
    return _fails(status) or bool(
        not flag(status, "ready") and number(last_end(status), "exitCode")
    )


def failing_container(pod: Obj) -> Obj | None:
    return next(filter(_fails, statuses_of(pod)), None)


def crashed_container(pod: Obj) -> Obj | None:
    """One that fails now comes first."""
    return failing_container(pod) or next(filter(has_crashed, statuses_of(pod)), None)


def unfinished_init_container(pod: Obj) -> str:
    statuses = items(pod, "status", "initContainerStatuses")
    unfinished = (
        s for s in statuses if not (flag(s, "ready") or mapping(s, "state", "terminated"))
    )
    return next((text(status, "name") for status in unfinished), "")


def has_started_nothing(pod: Obj) -> bool:
    """Whether the kubelet is still to mount its volumes, make its sandbox or pull an image."""
    statuses = statuses_of(pod)
    return bool(statuses) and all(waits_for(status) in _NOT_STARTED for status in statuses)


def telling_container(pod: Obj) -> str:
    """The container whose log holds the error: that which fails, is awaited, or does the work."""
    if failing := crashed_container(pod):
        return text(failing, "name")
    unready = [s for s in items(pod, "status", "containerStatuses") if not flag(s, "ready")]
    others = (text(each, "name") for each in (*unready, *items(pod, "spec", "containers")))
    return unfinished_init_container(pod) or next(others, "")


def how_it_fails(status: Obj) -> str:
    code = number(last_end(status), "exitCode")
    return ", ".join(filter(None, (waits_for(status), f"exit code {code}" if code else "")))


def has_log(pod: Obj) -> bool:
    """Whether the container that `telling_container` names has run."""
    name = telling_container(pod)
    status = next((status for status in statuses_of(pod) if status.get("name") == name), {})
    if last_end(status).get("reason") in _NEVER_RAN:
        return False
    return bool(status) and waits_for(status) in ("", "CrashLoopBackOff")


def describe_failure(status: Obj) -> str:
    words = last_words(status)
    return f"container {text(status, 'name')} fails ({how_it_fails(status)})" + (
        words and f": {words}"
    )


def quotable(words: str) -> str:
    """Another program's words, on one line and without what looks like a credential."""
    return publishable(words, _LAST_WORDS)


def last_words(status: Obj) -> str:
    """The end of what a failing container, or the runtime, left as its message."""
    is_backing_off = waits_for(status) == "CrashLoopBackOff"
    refusal = "" if is_backing_off else text(status, "state", "waiting", "message")
    lines = (refusal or text(last_end(status), "message")).strip().splitlines()
    return quotable(lines[-1]) if lines else ""


def required_mounts(pod: Obj) -> list[tuple[str, str]]:
    """The kind and name of each object without which it cannot start."""
    sources = (("ConfigMap", "configMap", "name"), ("Secret", "secret", "secretName"))
    return [
        (kind, name)
        for volume in items(pod, "spec", "volumes")
        for kind, source, key in sources
        if (name := text(volume, source, key)) and not flag(volume, source, "optional")
    ]
