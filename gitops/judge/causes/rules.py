"""A rule that names the cause of a broken link, and the table that a module keeps them in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from gitops.contracts.reasons import Reason
from gitops.contracts.reasons.symptoms import Symptom
from gitops.judge.causes.case import Case


class Diagnosis(NamedTuple):
    #: What was seen, with what was asked for beside what the node has.
    evidence: str
    #: What mends it.
    step: str
    #: The reasons of the node's later links that follow from it too.
    covers: tuple[Reason, ...] = ()


Test = Callable[[Case], Diagnosis | None]
_T = TypeVar("_T", bound=Test)


@dataclass(frozen=True)
class Rule:
    code: str
    symptom: Symptom
    meaning: str
    #: A public report as `owner/repository#number`, or a file as `owner/repository:path`.
    source: str
    test: Test
    #: Whether its evidence is also that of a step under way, and so counts only past the deadline.
    only_when_failed: bool = False


@dataclass
class Table:
    """The rules of one part of the stack. The first that finds its evidence names the cause."""

    rules: list[Rule] = field(default_factory=list)

    def __call__(
        self, code: str, symptom: Symptom, meaning: str, source: str, *, late: bool = False
    ) -> Callable[[_T], _T]:
        def add(test: _T) -> _T:
            self.rules.append(Rule(code, symptom, meaning, source, test, late))
            return test

        return add

    def by_words(
        self,
        code: str,
        symptom: Symptom,
        meaning: str,
        source: str,
        pattern: str,
        step: str,
        when: Callable[[Case], object] = lambda _: True,
    ) -> None:
        """A cause that another program names in words of its own. `step` may name the `{node}`."""

        def test(case: Case) -> Diagnosis | None:
            if when(case) and (words := case.quote(pattern)):
                return Diagnosis(f'{meaning[0].lower()}{meaning[1:-1]}: "{words}"', case.fill(step))
            return None

        self(code, symptom, meaning, source)(test)
