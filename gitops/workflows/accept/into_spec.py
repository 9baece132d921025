"""Writes drifted fields into a cluster's own spec, never into one that it extends."""

from collections.abc import Callable
from functools import partial, reduce

from gitops.accept.carrying import carried
from gitops.accept.goal import Field, Goal
from gitops.accept.guesses import Guess
from gitops.accept.spec_search import SpecSearch, objects_of, own_layer
from gitops.kube.fields import Obj
from gitops.kube.objects import Key
from gitops.kube.quoting import some
from gitops.kube.yaml.editing import rewrite
from gitops.kube.yaml.reader import read_value
from gitops.spec.loading.layers import keep_text, merge, read_layers
from gitops.workflows.accept.draft import Draft, Edit, Files
from gitops.workflows.accept.inputs import SpecCluster
from gitops.workflows.render.compiling import lint_rendering


def _sources(rendered: dict[Key, Obj], built: list[Key]) -> dict[Key, Key]:
    """The built object of each rendered one. An overlay may give it a namespace or a prefix."""
    found = {}
    for key in built:
        alike = (k for k in rendered if k[:2] == key[:2] and k.name in key.name)
        if source := key if key in rendered else max(alike, key=_name_length, default=None):
            found[source] = key
    return found


def _name_length(key: Key) -> int:
    return len(key.name)


def write_into_spec(
    draft: Draft, spec: SpecCluster, tell: Callable[[Field], None]
) -> dict[Field, str]:
    """Returns advice for each field that the spec can say only along with other changes."""
    rendering = draft.compiled[spec].rendering
    rendered = objects_of(rendering)
    sources = _sources(rendered, list(draft.goal.live))
    # What a patch overrides is not carried over, since the spec has no say in it.
    wanted = {
        source: carried(rendered[source], draft.built[key], draft.goal.wanted[key])
        for source, key in sources.items()
    }
    goal = Goal(rendered | wanted, {source: draft.goal.live[k] for source, k in sources.items()})
    *parents, own = (layer.document.value for layer in read_layers(spec.file, spec.root))
    inherited: Obj = reduce(merge, parents, {})
    search = SpecSearch(merge(inherited, own), rendering, goal, lint_rendering)

    def as_built(field: Field) -> Field:
        return Field(sources[field.key], field.steps)

    def make(guess: Guess, files: Files) -> str:
        text = files.text(spec.file)
        layer = read_value(text, dialect=keep_text)
        edited = own_layer(inherited, layer, guess.applied(merge(inherited, layer)))
        files.write(spec.file, rewrite(text, edited, dialect=keep_text))
        return f"{draft.inputs.name(spec.file)}: {guess}"

    found = search.edits(tell)
    draft.attempt([Edit([*map(as_built, fields)], partial(make, guess)) for fields, guess in found])
    return {
        as_built(field): f"this is now outside the spec, since {guess} would also change "
        f"{some([str(key) for key in others], 3)}. Consider setting that instead"
        for field, (guess, others) in search.near_misses.items()
        if others
    }
