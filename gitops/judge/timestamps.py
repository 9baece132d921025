"""The timestamps that a wait can count from. All come from objects, so a restart loses none."""

from datetime import datetime

from gitops.kube.fields import Obj, dig, items, mapping, number
from gitops.kube.objects import condition, label_writes
from gitops.kube.units import parse_time


def latest(*moments: datetime | None) -> datetime | None:
    return max(filter(None, moments), default=None)


def created(obj: Obj | None) -> datetime | None:
    return parse_time(dig(obj, "metadata", "creationTimestamp"))


def deleted(obj: Obj | None) -> datetime | None:
    return parse_time(dig(obj, "metadata", "deletionTimestamp"))


def transition(obj: Obj | None, condition_type: str) -> datetime | None:
    return parse_time(condition(obj, condition_type).get("lastTransitionTime"))


def raised(conditions: list[Obj]) -> datetime | None:
    """When the first of these conditions took its present status."""
    times = (parse_time(each.get("lastTransitionTime")) for each in conditions)
    return min(filter(None, times), default=None)


def tainted(taint: Obj) -> datetime | None:
    return parse_time(taint.get("timeAdded"))


def changed(obj: Obj | None, *, status_too: bool = False) -> datetime | None:
    """The last write. Status is left out by default, or its churn would put deadlines off."""
    writes = items(obj, "metadata", "managedFields")
    times = (parse_time(w.get("time")) for w in writes if status_too or not w.get("subresource"))
    return latest(*times) or created(obj)


def edited(obj: Obj | None, *, status_too: bool = False) -> datetime | None:
    """The last write, unless it made the object. A new object takes nothing away from a node."""
    last, born = changed(obj, status_too=status_too), created(obj)
    is_later = latest(last, born) != born
    return last if is_later or number(obj, "metadata", "generation") > 1 else None


def asked(obj: Obj | None) -> datetime | None:
    """When its operator was last given work. One that has answered on its creation is done."""
    is_done = dig(obj, "status", "state") == "ready"
    return edited(obj) or transition(obj, "Ready") or (None if is_done else created(obj))


def reported(obj: Obj | None) -> datetime | None:
    """The last write to its status."""
    writes = items(obj, "metadata", "managedFields")
    return latest(*(parse_time(w.get("time")) for w in writes if w.get("subresource")))


def labelled(obj: Obj, label: str) -> datetime | None:
    """The latest that a label can have been set: its manager may have written others since."""
    return latest(*(parse_time(write.get("time")) for write in label_writes(obj, label)))


def data_written(config_map: Obj | None) -> datetime | None:
    """The latest that its data can have changed. A change leaves a key to one manager alone."""
    firsts: dict[str, datetime] = {}
    for write in items(config_map, "metadata", "managedFields"):
        if time := parse_time(write.get("time")):
            for key in mapping(write, "fieldsV1", "f:data").keys() - {"."}:
                firsts[key] = min(time, firsts.get(key, time))
    return latest(*firsts.values()) or changed(config_map)
