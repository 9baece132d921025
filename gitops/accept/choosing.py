"""Which drift is to be accepted, and what each manifest must then become."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gitops.accept.model import Left, Why
from gitops.contracts.verdict import Drift, DriftType, FieldDrift
from gitops.drift import DriftReport, privacy, redact
from gitops.drift.changes import Change
from gitops.drift.ignoring import split_by_rule
from gitops.drift.managers import FLUX
from gitops.drift.modified import modified_fields
from gitops.drift.taking import with_live_values
from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.judge import judge
from gitops.kube.fields import Obj
from gitops.kube.objects import Key, is_terminating, key_of
from gitops.kube.quoting import one_line
from gitops.kube.snapshot import Snapshot
from gitops.stack.desired import Desired
from gitops.stack.needs import needs

# Holding a list in Git can turn others' entries in it into drift, which takes another pass.
_PASSES = 4
_NO_CLUSTER = Snapshot([], [], datetime.fromtimestamp(0, UTC))
_WHY = {DriftType.MISSING: Why.MISSING, DriftType.ORPHANED: Why.ORPHANED}

#: Whether a field differs because Git moved on. It is given the manifest's key and the live object.
IsUnsynced = Callable[[Key, Obj, FieldDrift], bool]


@dataclass(frozen=True)
class Rules:
    #: As `--only` has them. With none, every object is meant.
    only: Sequence[str] = ()
    #: Whether to leave out what a published verdict withholds.
    is_public: bool = False
    is_unsynced: IsUnsynced = lambda *_: False


@dataclass
class Choice:
    """All but `left` are by the manifest's key, and hold the objects that are to change."""

    wanted: dict[Key, Obj] = field(default_factory=dict)
    live: dict[Key, Obj] = field(default_factory=dict)
    drift: dict[Key, Drift] = field(default_factory=dict)
    left: list[Left] = field(default_factory=list)

    def give_up(self, key: Key, why: Why, drift: Drift, cause: str) -> None:
        self.left.append(Left(why, drift, cause))
        del self.wanted[key], self.live[key], self.drift[key]


def _spellings(kind: str, namespace: str, name: str) -> set[str]:
    return {f"{kind}/{name}".casefold(), f"{kind}/{namespace}/{name}".casefold()}


def require_known(only: Sequence[str], desired: Desired, report: DriftReport) -> None:
    """Raises for a word of `--only` that names nothing, which would else read as no drift."""
    objects: list[Key | Drift] = [*desired.by_key, *report.drift]
    known = {word for o in objects for word in _spellings(o.kind, o.namespace, o.name)}
    names = [f"{each.kind}/{each.name}" for each in objects]
    problems = [
        Problem(f"--only {one_line(word, 200)!r} names no object of the cluster", hint=hint)
        for word in only
        if word.casefold() not in known
        for hint in [did_you_mean(word, names) or "write KIND/NAME"]
    ]
    if problems:
        raise BadInputError(*problems)


def choose(desired: Desired, report: DriftReport, rules: Rules) -> Choice:
    choice = Choice(left=[Left(_WHY[d.type], d) for d in report.drift if d.type in _WHY])
    for key, live in report.live.items():
        _Object(desired, key, live, rules).add_to(choice)
    if choice.wanted and (fault := _fault(desired, choice.wanted)) and not _fault(desired, {}):
        faults = {key: _fault(desired, {key: obj}) for key, obj in choice.wanted.items()}
        for key in [key for key in faults if faults[key]] or faults:
            choice.give_up(key, Why.MALFORMED, choice.drift[key], faults[key] or fault)
    if rules.is_public:
        choice.left = [Left(left.why, redact(left.drift)) for left in choice.left]
    return choice


def _fault(desired: Desired, changed: dict[Key, Obj]) -> str:
    """What would stop the judge. A cluster takes any text in a ConfigMap."""
    try:
        after = Desired((desired.by_key | changed).values())
        needs(after)
        judge(after, _NO_CLUSTER, _NO_CLUSTER.time)
    except BadInputError as error:
        return str(error.problems[0])
    return ""


class _Object:
    def __init__(self, desired: Desired, key: Key, live: Obj, rules: Rules) -> None:
        self._key, self._live, self._rules = key, live, rules
        self._manifest = desired.by_key[key]
        self._ignore_rules = desired.expectations.ignore_drift
        self._head = Drift(
            api_version=self._manifest["apiVersion"],
            kind=key.kind,
            namespace=key_of(live).namespace,
            name=key.name,
            type=DriftType.MODIFIED,
        )
        spellings = _spellings(key.kind, self._head.namespace, key.name)
        self._is_named = not spellings.isdisjoint(word.casefold() for word in rules.only)

    def add_to(self, choice: Choice) -> None:
        if is_terminating(self._live):
            choice.left.append(Left(Why.DELETING, self._head))
            return
        wanted, taken = self._manifest, []
        left: dict[Why, list[FieldDrift]] = {}
        for _ in range(_PASSES):
            found = modified_fields(wanted, self._live).changes
            left, chosen = defaultdict(list), []
            for change, drifted in self._unignored(found):
                if why := self._why_not(drifted):
                    left[why].append(drifted)
                else:
                    chosen.append(change)
                    taken.append(drifted)
            if not chosen:
                break
            is_all = all(change in chosen for change, _ in found if change.embedded)
            whole_texts = is_all and not self._rules.is_public
            wanted = with_live_values(wanted, self._live, chosen, whole_texts=whole_texts)
        else:
            left[Why.NO_PLACE], taken = taken, []
        choice.left += [Left(why, self._with(fields)) for why, fields in left.items()]
        if taken:
            choice.wanted[self._key], choice.live[self._key] = wanted, self._live
            choice.drift[self._key] = self._with(taken)

    def _with(self, fields: list[FieldDrift]) -> Drift:
        return self._head.model_copy(update={"fields": fields})

    def _unignored(
        self, found: list[tuple[Change, FieldDrift]]
    ) -> Iterator[tuple[Change, FieldDrift]]:
        for change, drifted in found:
            (part,) = split_by_rule(self._with([drifted]), self._ignore_rules)
            if part.ignored_because is None:
                yield change, drifted

    def _why_not(self, drifted: FieldDrift) -> Why | None:
        if self._rules.only and not self._is_named:
            return Why.NOT_CHOSEN
        if drifted.manager == FLUX and "${" in str(drifted.desired):
            return Why.SUBSTITUTED
        if not self._is_named and self._rules.is_unsynced(self._key, self._live, drifted):
            return Why.NOT_SYNCED
        if self._rules.is_public and privacy.is_private(self._head, drifted):
            return Why.WITHHELD
        return Why.DIGEST_ONLY if privacy.is_digest_only(self._head, drifted) else None
