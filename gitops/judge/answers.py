"""Answers that are worked out once, and kept from pass to pass while what they rest on holds.

A *question* is a pure function of its arguments and of the *steps* that it takes: other questions,
and looks at the snapshot or the clock. A later pass retraces those steps in order, and keeps the
answer if each gives what it gave. Nobody states what a link depends on, so nobody can misstate it.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_T = TypeVar("_T")
#: A function, and its arguments after the pass's context.
_Call = tuple[Any, ...]
_NO_VALUE = object()


class Answers:
    """The answers of a single pass, which needs no record of their steps."""

    def __init__(self) -> None:
        self._values: dict[_Call, Any] = {}

    def ask(self, context: object, call: _Call) -> Any:
        """The answer to a question. One that raises is asked again."""
        if (value := self._values.get(call, _NO_VALUE)) is _NO_VALUE:
            value = self._values[call] = call[0](context, *call[1:])
        return value

    def look(self, context: object, look: Callable[..., _T], *arguments: Hashable) -> _T:
        """What something outside the questions gives. It stays the same throughout a pass."""
        return look(context, *arguments)

    def act(self, context: object, action: Callable[..., None], *arguments: object) -> None:
        """Does what goes with an answer. To do it twice must be no more than to do it once."""
        action(context, *arguments)


class _Step:
    __slots__ = ("call", "changed_in", "confirmed_in", "is_question", "steps", "value")

    def __init__(self, call: _Call, is_question: bool) -> None:
        self.call, self.is_question = call, is_question
        self.value: Any = _NO_VALUE
        #: None where only a new call can tell the value.
        self.steps: tuple[_Step, ...] | None = None
        self.changed_in = self.confirmed_in = 0


class KeptAnswers(Answers):
    """The answers of one pass after another, for one thread."""

    def __init__(self) -> None:
        self._known: dict[_Call, _Step] = {}
        self._pass = 0
        #: The steps of the question at work, in order and each once.
        self._taken: dict[_Step, None] = {}

    def begin_pass(self) -> None:
        """Also drops what the last pass had no use for."""
        for call in [call for call, step in self._known.items() if step.confirmed_in != self._pass]:
            del self._known[call]
        self._pass += 1
        self._taken = {}

    def ask(self, context: object, call: _Call) -> Any:
        return self._take(context, call, is_question=True)

    def look(self, context: object, look: Callable[..., _T], *arguments: Hashable) -> _T:
        seen: _T = self._take(context, (look, *arguments), is_question=False)
        return seen

    def act(self, context: object, action: Callable[..., None], *arguments: object) -> None:
        step = _Step((action, *arguments), is_question=False)
        self._taken[step] = None
        self._work_out(context, step)

    def _take(self, context: object, call: _Call, is_question: bool) -> Any:
        if (step := self._known.get(call)) is None:
            step = self._known[call] = _Step(call, is_question)
        self._taken[step] = None
        if step.confirmed_in != self._pass:
            self._bring_up_to_date(context, step)
        return step.value

    def _bring_up_to_date(self, context: object, step: _Step) -> None:
        if step.steps is not None and self._still_hold(context, step.steps, step.confirmed_in):
            step.confirmed_in = self._pass
        else:
            self._work_out(context, step)

    def _still_hold(self, context: object, steps: tuple[_Step, ...], since: int) -> bool:
        """Stops at the first change, after which the question may take other steps."""
        for step in steps:
            if step.confirmed_in != self._pass:
                try:
                    self._bring_up_to_date(context, step)
                # Asked anew, the question meets this error where it may expect it.
                except Exception:
                    return False
            if step.changed_in > since:
                return False
        return True

    def _work_out(self, context: object, step: _Step) -> None:
        outer, self._taken = self._taken, {}
        # A step that raises is left with no value, so that whatever it gives next is a change.
        before, step.value, step.steps = step.value, _NO_VALUE, None
        try:
            step.value = step.call[0](context, *step.call[1:])
            step.steps = tuple(self._taken) if step.is_question else None
        finally:
            self._taken = outer
        step.confirmed_in = self._pass
        if step.value is not before and step.value != before:
            step.changed_in = self._pass
