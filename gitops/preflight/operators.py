"""Whether each operator is in the catalog of every release on the way, and supports it."""

from gitops.catalog import channels, releases
from gitops.catalog.operators import Operator
from gitops.catalog.releases import Version, dotted
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.objects import name_of, namespace_of
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Edit, Task, Upgrade
from gitops.stack.desired import operator_of
from gitops.stack.olm import installed_release, is_manual, newest_openshift

_CHANNEL = ("spec", "channel")


def _supports(operator: Operator, release: Version | None, openshift: Version) -> bool | None:
    return channels.supports(operator.key, release, openshift) if release else None


def _fits(operator: Operator, channel: str, openshift: Version) -> bool:
    listed = channels.channels_of(operator.key, openshift)
    return channel in listed and bool(_supports(operator, listed[channel], openshift))


class _Course:
    """One operator on its way to the target, with each change of channel that it needs."""

    def __init__(self, upgrade: Upgrade, operator: Operator, subscription: Obj, live: Obj | None):
        self.upgrade, self.operator, self.subscription = upgrade, operator, subscription
        self.channel = text(subscription, *_CHANNEL) or text(live, *_CHANNEL)
        self.source = text(subscription, "spec", "source")
        self.is_manual = is_manual(subscription)
        start = upgrade.start if self.is_public else None
        given = channels.release_given(operator.key, self.channel, start)
        # Under manual approval, a channel that moves does not say what runs.
        is_certain = not self.is_manual or channels.release_named(self.channel)
        self.release = installed_release(live) or (given if is_certain else None)
        #: The topics on which something has been said.
        self.said: set[Topic] = set()

    @property
    def is_public(self) -> bool:
        return self.source == self.operator.catalog

    def _find(self, topic: Topic, outcome: Outcome, message: str, next_step: str = "") -> None:
        self.said.add(topic)
        self.upgrade.find(topic, self.operator.title, outcome, message, next_step)

    def _better_channel(self, stop: Version) -> tuple[str, Version | None] | None:
        """The nearest pinned channel that lasts longest, and the release on which to take it."""
        listed, last = channels.channels_of(self.operator.key, stop), self.upgrade.before(stop)
        ahead = [each for each in self.upgrade.stops if each >= stop]
        fitting = {
            name: release
            for name, release in listed.items()
            if release and release >= (self.release or release) and _fits(self.operator, name, stop)
        }

        def is_early(name: str) -> bool:
            return last is None or _fits(self.operator, name, last)

        def rank(name: str) -> tuple[bool, int, bool, Version]:
            misfits = sum(not _fits(self.operator, name, each) for each in ahead)
            return not is_early(name), misfits, not channels.release_named(name), fitting[name]

        best = min(fitting, key=rank, default=None)
        return (best, last if is_early(best) else stop) if best else None

    def _edits(self, channel: str, release: Version | None) -> tuple[list[Edit], list[Edit]]:
        """The Subscription after and before, by channels that name the releases for the plan."""
        if self.upgrade.stack.desired.subscription(self.operator) is None:
            return [], []
        old, new = (
            f"v{dotted(version)}" if version and not channels.release_named(name) else name
            for name, version in ((self.channel, self.release), (channel, release))
        )
        return [Edit(self.subscription, _CHANNEL, new)], [Edit(self.subscription, _CHANNEL, old)]

    def _move(self, action: str, on: Version | None, channel: str, release: Version | None) -> None:
        edits, assumed = self._edits(channel, release)
        self.upgrade.tasks.append(Task(action, on, edits, assumed, may_disrupt=True))
        self.channel, self.release = channel, release

    def _faults(self, stop: Version) -> dict[Topic, str]:
        faults = {}
        if (
            self.is_public
            and self.channel
            and channels.channel_instead(self.operator.key, self.channel, stop)
        ):
            faults[Topic.CHANNEL] = channels.lack_of(self.channel, stop)
        if self.release and _supports(self.operator, self.release, stop) is False:
            span = channels.declared_span(self.operator.key, self.release)
            faults[Topic.SUPPORT] = f"release {dotted(self.release)} {span}, not {dotted(stop)}"
        return faults

    def _follow_channel(self, on: Version | None) -> None:
        """A channel such as `stable` gives what each catalog has newest."""
        given = (
            channels.release_given(self.operator.key, self.channel, on) if self.is_public else None
        )
        if not (on and given and self.release and given > self.release):
            return
        move = f"from {dotted(self.release)} to {dotted(given)}"
        how = "once you approve that" if self.is_manual else "by itself"
        message = f"on OpenShift {dotted(on)}, channel {self.channel} takes it {move} {how}"
        self._find(Topic.CHANNEL, Outcome.CHANGES, message)
        verb = "Approve" if self.is_manual else "Wait for"
        self._move(f"{verb} the {self.operator.title}'s upgrade {move}", on, self.channel, given)

    def _reach(self, stop: Version) -> None:
        last = self.upgrade.before(stop)
        moving = (
            channels.release_given(self.operator.key, self.channel, stop)
            if self.is_public
            else None
        )
        if self.release is None and not self.is_manual and last is None:
            self.release = moving
        if self._faults(stop):
            self._follow_channel(last)
        if faults := self._faults(stop):
            better = self._better_channel(stop)
            action = f"Find a release of the {self.operator.title} that supports {dotted(stop)}"
            if better:
                when = f", on OpenShift {dotted(better[1])}" if better[1] else ""
                action = f"Move the {self.operator.title} to channel {better[0]}{when}"
            if better and better[0] == self.channel:
                action = f"Let the {self.operator.title} upgrade as soon as {dotted(stop)} runs"
            for topic, message in faults.items():
                self._find(topic, Outcome.BLOCKED, message, action)
            if better:
                self._move(
                    action,
                    better[1],
                    better[0],
                    channels.channels_of(self.operator.key, stop)[better[0]],
                )
            else:
                self.upgrade.tasks.append(Task(action, last, may_disrupt=True))
        self._follow_channel(stop)

    def _conclude_channel(self, channel: str) -> None:
        """`channel` is today's, which an earlier step may have had to leave."""
        key, title, target = self.operator.key, self.operator.title, self.upgrade.target
        named, version = channels.release_named(channel), dotted(target)
        look = f"Look for {self.operator.package} in the index of OpenShift {version}"
        if key not in releases.RELEASES and named and named[0] == target[0] and named < target:
            action = f"Move the {title} to the channel of OpenShift {version}"
            message = f"channel {channel} is that of another OpenShift"
            self.upgrade.block(
                Topic.CHANNEL, title, message, Task(action, target, may_disrupt=True)
            )
        elif not self.is_public:
            message = f"what the catalog {self.source} holds for {version} is not known"
            self._find(Topic.CHANNEL, Outcome.UNKNOWN, message, look)
        elif channel in channels.channels_of(key, target):
            self._find(
                Topic.CHANNEL, Outcome.FINE, f"the catalog of {version} has channel {channel}"
            )
        elif channel and channels.channel_instead(key, channel, target):
            message = channels.lack_of(channel, target)
            self._find(
                Topic.CHANNEL, Outcome.BLOCKED, message, f"Move it to channel {self.channel}"
            )
        else:
            what = f"channel {channel}" if channel else "a default channel for it"
            message = f"no source says whether the catalog of {version} has {what}"
            self._find(Topic.CHANNEL, Outcome.UNKNOWN, message, look)

    def _conclude_support(self) -> None:
        target, stops = dotted(self.upgrade.target), self.upgrade.stops
        if self.release and all(_supports(self.operator, self.release, stop) for stop in stops):
            self._find(
                Topic.SUPPORT, Outcome.FINE, f"release {dotted(self.release)} supports {target}"
            )
        elif self.release and _supports(self.operator, self.release, self.upgrade.target):
            message = f"release {dotted(self.release)}, which it has by then, supports {target}"
            self._find(Topic.SUPPORT, Outcome.FINE, message)
        elif self.operator.key in releases.RELEASES:
            what = f"release {dotted(self.release)}" if self.release else "the release that runs"
            hint = "Read its vendor's support table" if self.release else "Give a cluster"
            self._find(
                Topic.SUPPORT,
                Outcome.UNKNOWN,
                f"no source says whether {what} supports {target}",
                hint,
            )

    def check(self) -> None:
        channel = self.channel
        for stop in self.upgrade.stops:
            self._reach(stop)
        if Topic.CHANNEL not in self.said:
            self._conclude_channel(channel)
        if Topic.SUPPORT not in self.said:
            self._conclude_support()


def _check_limit(upgrade: Upgrade, csv: Obj) -> None:
    """OLM holds the cluster back while an operator names an older release as its last."""
    if (newest := newest_openshift(csv)) is None or newest >= upgrade.target:
        return
    blocked = next(stop for stop in upgrade.stops if stop > newest)
    action = f"Upgrade {name_of(csv)} to a version that allows OpenShift {dotted(blocked)}"
    task = Task(action, upgrade.before(blocked), may_disrupt=True)
    message = f"allows no OpenShift after {dotted(newest)}, and OLM enforces that"
    upgrade.block(Topic.SUPPORT, name_of(csv), message, task)


def check(upgrade: Upgrade) -> None:
    running = {operator_of(live): live for live in upgrade.live(kinds.SUBSCRIPTION)}
    for operator in upgrade.stack.operators:
        live = running.get(operator)
        if subscription := upgrade.stack.desired.subscription(operator) or live:
            _Course(upgrade, operator, subscription, live).check()
        else:
            message = "no Subscription tells its channel or its release"
            hint = "Add the path that installs it" + (
                "" if upgrade.snapshot else ", or give a cluster"
            )
            upgrade.find(Topic.CHANNEL, operator.title, Outcome.UNKNOWN, message, hint)
    # OLM copies a CSV into each namespace that its operator watches.
    homes = sorted(upgrade.live(kinds.CSV), key=namespace_of)
    for csv in {name_of(csv): csv for csv in homes}.values():
        _check_limit(upgrade, csv)
