"""Options that several commands take, so that each is spelt and explained once."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

import click

from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.text_files import STANDARD_INPUT

_Command = TypeVar("_Command", bound=Callable[..., Any])

#: Existence is left to the readers, which name every missing path at once.
PATH = click.Path(path_type=Path, readable=False)


class _Input(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return STANDARD_INPUT if value == "-" else Path(value)


#: A path to read, where `-` is the standard input.
INPUT = _Input()


class _Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> timedelta:
        from gitops.kube.units import parse_duration

        if isinstance(value, timedelta):
            return value
        duration = parse_duration("0s" if value == "0" else value)
        if duration is None:
            self.fail(f"{value!r} is not a duration, such as 90s, 30m or 1h30m", param, ctx)
        return duration


DURATION = _Duration()


class _Since(click.ParamType):  # type: ignore[type-arg]
    name = "age|time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from gitops.kube.units import parse_duration, parse_time

        now = datetime.now(UTC).replace(microsecond=0)
        if age := parse_duration(value):
            # Git knows no time before 1970.
            return now - min(age, now - datetime.fromtimestamp(0, UTC))
        if (moment := parse_time(value)) is None or moment > now:
            self.fail(f"{value!r} is no age or past time, such as 30d or 2026-01-31", param, ctx)
        return moment


#: An age or a time, either of which gives a time.
SINCE = _Since()


class _Restrictor(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Takes Kustomize's own spellings too."""
        word = value.lower().removeprefix("loadrestrictions").replace("rootonly", "root-only")
        return LoadRestrictor(super().convert(word, param, ctx))


def output(*formats: str) -> Callable[[_Command], _Command]:
    """Adds `-o`, passed as `output`. The first format is the default."""
    choice = click.Choice(formats, case_sensitive=False)
    return click.option(
        "-o", "--output", type=choice, default=formats[0], show_default=True, help="The format."
    )


paths = click.argument("paths", nargs=-1, required=True, type=INPUT, metavar="PATH...")
kubeconfig = click.option(
    "--kubeconfig", type=PATH, metavar="FILE", help="The kubeconfig of the cluster to read."
)
context = click.option(
    "--context", metavar="NAME", help="The kubeconfig's context, if not its current one."
)
dump = click.option(
    "--dump",
    type=INPUT,
    metavar="FILE|DIR",
    help="Read the cluster from a must-gather, an archive, or saved YAML or JSON.",
)
gpu_only = click.option(
    "--gpu-only", is_flag=True, help="Leave out objects that are no part of the GPU stack."
)
load_restrictor = click.option(
    "--load-restrictor",
    type=_Restrictor([restrictor.value for restrictor in LoadRestrictor]),
    default=LoadRestrictor.ROOT_ONLY.value,
    help="With none, a kustomization may use any file of its repository, as under Flux.",
)


def cluster(command: _Command) -> _Command:
    """Adds `kubeconfig`, `context` and `dump`, the arguments of a `ClusterSource`."""
    return kubeconfig(context(dump(command)))
