"""What one pass of the judge leaves to the next, which then judges only what has changed."""

from gitops.judge.answers import KeptAnswers
from gitops.stack.components import Stack


class Memory:
    """For one thread. A pass with it gives the same verdict as a pass without."""

    def __init__(self) -> None:
        self._kept: tuple[object, Stack, KeptAnswers] | None = None

    def forget(self) -> None:
        """Lets go of the cluster's objects that the answers hold."""
        self._kept = None

    def resume(self, premises: object, stack: Stack) -> tuple[Stack, KeptAnswers]:
        """The answers so far, unless what every question takes for granted has changed.

        They come with the stack whose objects they refer to.
        """
        if self._kept is None or self._kept[0] != premises:
            self._kept = premises, stack, KeptAnswers()
        _, stack, answers = self._kept
        answers.begin_pass()
        return stack, answers
