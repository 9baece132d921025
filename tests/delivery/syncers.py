"""Argo CD's and Flux's gates, played from the rendered files against the lab.

The stand-ins take one step between two looks at a gate, so only the checks order anything.
"""

import itertools

from tests.delivery import health
from tests.delivery.health import DEGRADED, HEALTHY, PROGRESSING
from tests.delivery.repository import flux_stages, load, lua_checks
from tests.lab import syncer
from tests.lab.objects import name

DAY = 24 * 3600


class _Syncer:
    def __init__(self, lab, repository):
        self.lab, self.repository = lab, repository
        self.applied = {}
        #: The reboots that had happened when each kind was first applied.
        self.reboots_before = {}
        #: The kinds whose gate stayed shut for as long as anything happened.
        self.held_up_by = set()

    def _step(self):
        """Whether anything happened."""
        looks = itertools.count()
        self.lab.settle(until=lambda: next(looks) > 0)
        return next(looks) > 1

    def _serves(self, objects):
        kinds = {obj["kind"]: obj for obj in objects}
        return all(map(self.lab.api.serves, kinds.values()))

    def _apply(self, objects):
        self.using.apply(self.lab.plane, objects)
        for obj in objects:
            self.applied[syncer.identity(obj)] = obj
            self.reboots_before.setdefault(obj["kind"], sum(self.lab.reboots().values()))

    def _prune(self, objects):
        for obj in objects:
            if self.using.may_prune(obj):
                self.lab.api.delete(obj)
            del self.applied[syncer.identity(obj)]

    def _wait(self, objects):
        """Until all are healthy, one has failed, or the lab rests."""
        while True:
            found = [(obj["kind"], self.health(self.lab.api.live(obj))) for obj in objects]
            states = {state for _, state in found}
            if DEGRADED in states:
                return DEGRADED
            if states <= {HEALTHY}:
                return HEALTHY
            if not self._step():
                self.held_up_by |= {kind for kind, state in found if state != HEALTHY}
                return PROGRESSING


class ArgoCd(_Syncer):
    using = syncer.ARGO_CD

    def sync(self):
        objects = self.repository.build()
        generated = self.repository.generated
        self.checks = lua_checks(generated)
        policy = load(generated / "argocd/application.yaml")["spec"]["syncPolicy"]
        for _ in range(policy["retry"]["limit"]):
            if self._attempt(objects, "ApplyOutOfSyncOnly=true" in policy["syncOptions"]):
                return self.lab.settle()
            self._step()
        raise AssertionError("the retries are spent")

    def _attempt(self, objects, only_changes):
        kept = set(map(syncer.identity, objects))
        gone = [obj for key, obj in self.applied.items() if key not in kept]
        for wave in reversed(syncer.waves(gone)):
            self._prune(wave)
            while any(self.using.may_prune(obj) and self.lab.api.live(obj) for obj in wave):
                assert self._step(), f"a deletion is stuck among {list(map(name, wave))}"
        changed = [obj for obj in objects if self.applied.get(syncer.identity(obj)) != obj]
        waves = syncer.waves(changed if only_changes else objects)
        for wave in waves:
            if not self._serves(wave):
                return False
            self._apply(wave)
            if wave is not waves[-1] and not self._passes(wave):
                return False
        return True

    def _passes(self, wave):
        gated = [obj for obj in wave if obj["kind"] in self.checks]
        state = self._wait(gated)
        if state == PROGRESSING:
            later = {self.health(self.lab.api.live(obj), DAY) for obj in gated}
            assert DEGRADED in later, "this sync would wait for ever, and take no other commit"
        return state == HEALTHY

    def health(self, obj, late=0):
        return health.lua(self.checks[obj["kind"]], obj, late)[0]

    def unhealthy(self):
        checked = [obj for obj in self.applied.values() if obj["kind"] in self.checks]
        return {obj["kind"] for obj in checked if self.health(self.lab.api.live(obj)) != HEALTHY}


class Flux(_Syncer):
    using = syncer.FLUX_CD

    def __init__(self, lab, repository):
        super().__init__(lab, repository)
        self.statuses, self.inventories = {}, {}

    def sync(self):
        self.repository.build()
        self.stages = flux_stages(self.repository.generated)
        # Last first, so that nothing but dependsOn puts them in order.
        pending = {name(s): (s, self.repository.cut(s)) for s in reversed(self.stages)}
        while pending:
            done = [key for key, work in pending.items() if self._reconcile(*work)]
            pending = {key: work for key, work in pending.items() if key not in done}
            assert done or self._step(), f"{list(pending)} would wait for ever"
        self.lab.settle()

    def _reconcile(self, stage, objects):
        """Whether the stage was applied. Flux tries all of it in a dry run first."""
        if not (
            all(map(self._is_open, stage["spec"].get("dependsOn", []))) and self._serves(objects)
        ):
            return False
        self._apply(sorted(objects, key=syncer.identity))
        kept = set(map(syncer.identity, objects))
        self._prune([self.applied[key] for key in self.inventories.get(name(stage), set()) - kept])
        self.inventories[name(stage)] = kept

        status = self.statuses.setdefault(name(stage), {})
        if self._wait(self._gated(objects)) == HEALTHY:
            status["lastAppliedRevision"] = "main@sha1:0"
        else:
            status["history"] = [{"lastReconciledStatus": "HealthCheckFailed"}]
        return True

    def _is_open(self, dependency):
        status = self.statuses.get(dependency["name"], {})
        return health.holds(dependency["readyExpr"], {"dep": {"status": status}})

    def _checks(self):
        return {c["kind"]: c for stage in self.stages for c in stage["spec"]["healthCheckExprs"]}

    def _gated(self, objects):
        return [obj for obj in objects if obj["kind"] in self._checks()]

    def health(self, obj):
        return health.cel(self._checks()[obj["kind"]], obj)

    def unhealthy(self):
        live = map(self.lab.api.live, self._gated(self.applied.values()))
        return {obj["kind"] for obj in live if self.health(obj) != HEALTHY}
