"""A reason code with its meaning and next step, and the table of all of them."""

from dataclasses import dataclass, replace
from enum import StrEnum

from gitops.contracts.expectations import Step
from gitops.contracts.verdict import Check, Limit, Notice, State
from gitops.kube.quoting import publishable, shell_word

# Operators put whole stack traces into their conditions.
_MESSAGE_LENGTH = 600


class Effect(StrEnum):
    READY = "Ready"
    PROGRESSING = "Progressing"
    UNKNOWN = "Unknown"
    NOT_READY = "NotReady"
    WARNING = "Warning"
    NOT_CHECKED = "Not checked"
    EXCUSE = "Excuse"


@dataclass(frozen=True)
class Reason:
    code: str
    effect: Effect
    meaning: str
    #: The next step, with `{placeholders}` for names.
    advice: str = ""
    #: For a reason that starts as Progressing: whose deadline holds, and what it counts from.
    step: Step | None = None
    clock: str = ""
    #: Whether it can follow from an earlier link's failure, and so is folded under that.
    is_symptom: bool = False
    #: The next step where the manifests came from a spec, if that is another.
    in_spec: str = ""

    def for_reader(self, has_spec: bool) -> "Reason":
        return replace(self, advice=self.in_spec) if has_spec and self.in_spec else self

    def next(self, **names: str) -> str:
        return self.advice.format_map({key: shell_word(name) for key, name in names.items()})

    def check(self, link: str, message: str = "", **names: str) -> Check:
        """A check in this reason's own state."""
        return Check(
            since=None,
            check=link,
            state=State(self.effect),
            reason=self.code,
            message=publishable(message, _MESSAGE_LENGTH),
            next=self.next(**names),
        )

    def notice(self, message: str, **names: str) -> Notice:
        message = publishable(message, _MESSAGE_LENGTH)
        return Notice(reason=self.code, message=message, next=self.next(**names))

    def limit(self, message: str = "") -> Limit:
        return Limit(
            reason=self.code, message=publishable(message or self.meaning, _MESSAGE_LENGTH)
        )


REASONS: dict[str, Reason] = {}


def register(reason: Reason) -> Reason:
    if reason.code in REASONS:
        raise ValueError(f"reason {reason.code} is registered twice")
    REASONS[reason.code] = reason
    return reason


def failure(code: str, meaning: str, advice: str, in_spec: str = "") -> Reason:
    return register(Reason(code, Effect.NOT_READY, meaning, advice, in_spec=in_spec))


def symptom(code: str, meaning: str, advice: str) -> Reason:
    return register(Reason(code, Effect.NOT_READY, meaning, advice, is_symptom=True))


def wait(code: str, meaning: str, advice: str, step: Step, clock: str) -> Reason:
    return register(Reason(code, Effect.PROGRESSING, meaning, advice, step, clock, is_symptom=True))


def unknown(code: str, meaning: str, advice: str) -> Reason:
    return register(Reason(code, Effect.UNKNOWN, meaning, advice))


def warning(code: str, meaning: str, advice: str, in_spec: str = "") -> Reason:
    return register(Reason(code, Effect.WARNING, meaning, advice, in_spec=in_spec))


def side_effect(code: str, meaning: str, advice: str) -> Reason:
    """A warning that is dropped where an earlier link of the node has failed."""
    return register(Reason(code, Effect.WARNING, meaning, advice, is_symptom=True))


def blind_spot(code: str, meaning: str, advice: str) -> Reason:
    return register(Reason(code, Effect.NOT_CHECKED, meaning, advice))


def excuse(code: str, meaning: str, advice: str) -> Reason:
    return register(Reason(code, Effect.EXCUSE, meaning, advice))
