"""An edit means what was asked, and touches no other line."""

import copy
import json
import random

import pytest
import yaml

from gitops.kube.text_files import decode, encode_like
from gitops.kube.yaml import editing
from gitops.kube.yaml.editing import (
    UneditableError,
    remove_value,
    rewrite,
    set_value,
)
from gitops.kube.yaml.reader import read_documents
from tests.support.any_values import places

GONE = object()
EDITS = {
    "comment": ("a: 1  # why\nb: 2\n", ("a",), 5, "a: 5  # why\nb: 2\n"),
    "double quotes": ('a: "x"\n', ("a",), "y z", 'a: "y z"\n'),
    "single quotes": ("a: 'x'\n", ("a",), "it's", "a: 'it''s'\n"),
    "text that looks like a number": ("a: x\n", ("a",), "6.4", 'a: "6.4"\n'),
    "octal": ("mode: 0644\n", ("mode",), 0o755, "mode: 0755\n"),
    "empty value": ("a:  # none\nb: 1\n", ("a",), 1, "a: 1  # none\nb: 1\n"),
    "flow value": ("a: {b: 1, c: 2} # x\n", ("a", "b"), "p,q", 'a: {b: "p,q", c: 2} # x\n'),
    "flow key": ("a: { b: 1 }\n", ("a", "c", "d"), 2, "a: { b: 1, c: {d: 2} }\n"),
    "flow item": ('a: ["x"]\n', ("a", 1), "z", 'a: ["x", "z"]\n'),
    "flow first gone": ("a: [x, z]\n", ("a", 0), GONE, "a: [z]\n"),
    "flow last gone": ("a: { b: 1, c: 2 }\n", ("a", "c"), GONE, "a: { b: 1 }\n"),
    "flow lines": ("a: [\n  x  # 1\n]\n", ("a", 1), "z", "a: [\n  x,  # 1\n  z\n]\n"),
    "colon in flow": ("a: [q.io/a:b]\nc: 1\n", ("c",), 2, "a: [q.io/a:b]\nc: 2\n"),
    "the file's indentation": (
        "a:\n    b:\n    - 1\n\n# end\n",
        ("a", "c", "d"),
        [{"e": 1, "f": 2}],
        "a:\n    b:\n    - 1\n    c:\n        d:\n        - e: 1\n          f: 2\n\n# end\n",
    ),
    "item gone": ("- a # 1\n- b # 2\n- c # 3\n", (1,), GONE, "- a # 1\n- c # 3\n"),
    "key beside a dash gone": ("- a: 1\n  b: 2\n", (0, "a"), GONE, "- b: 2\n"),
    "last key gone": ("a: # why\n  b: 1\nc: 2\n", ("a", "b"), GONE, "a: {} # why\nc: 2\n"),
    "literal": (
        "a: | # c\n     x\n     y\n\nb: 1\n",
        ("a",),
        "x\nz\n",
        "a: | # c\n     x\n     z\n\nb: 1\n",
    ),
    "new literal": ("a: x # c\n", ("a",), "x\ny", "a: |- # c\n  x\n  y\n"),
    "comment below a new literal": ("a: x\n   # c\n", ("a",), "x\n", 'a: "x\\n"\n   # c\n'),
    "no final newline": ("a: 1", ("b",), 2, "a: 1\nb: 2"),
    "BOM and CRLF": ("\ufeffa: é😀\r\nb: 1\n", ("c",), 2, "\ufeffa: é😀\r\nb: 1\nc: 2\r\n"),
    "JSON": ('{\n  "a": 1\n}\n', ("b",), ["x"], '{\n  "a": 1,\n  "b": ["x"]\n}\n'),
    "alias": ("a: &x {k: 1}\nb: *x\n", ("b", "k"), 2, "a: &x {k: 1}\nb:\n  k: 2\n"),
    "anchor": ("a: &x 1\nb: *x\n", ("a",), 2, "a: &x 2\nb: 1\n"),
    "anchor gone": ("a: &x 1\nb: *x\n", ("a",), GONE, "b: 1\n"),
    "merged key": (
        "a: &x {k: 1}\nb:\n  <<: *x\n",
        ("b", "k"),
        2,
        "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n",
    ),
}


@pytest.mark.parametrize(("text", "path", "value", "edited"), EDITS.values(), ids=EDITS)
def test_an_edit_keeps_the_rest(text, path, value, edited):
    assert (remove_value(text, path) if value is GONE else set_value(text, path, value)) == edited


def test_documents_count_as_the_reader_counts_them():
    text = "---\n# none\n---\na: 1\n---\na: 1\n"
    assert set_value(text, ("a",), 2, document=1) == "---\n# none\n---\na: 1\n---\na: 2\n"


def test_an_item_goes_between_others():
    assert rewrite("- a # 1\n- c # 3\n", ["a", "b", "c"]) == "- a # 1\n- b\n- c # 3\n"


def test_an_alias_that_is_still_right_stays():
    assert rewrite("a: &x 1\nb: *x\n", {"a": 2, "b": 2}) == "a: &x 2\nb: *x\n"


def test_a_new_key_follows_its_neighbour():
    assert rewrite("a: 1\nc: 3\n", {"a": 1, "b": 2, "c": 3}) == "a: 1\nb: 2\nc: 3\n"


def test_a_dialect_may_leave_numbers_as_text():
    assert set_value("a: 4.20\nb: 1\n", ("b",), 2, dialect=str) == "a: 4.20\nb: 2\n"


@pytest.mark.parametrize("path", [("a", "b"), ("c", 5), ("c", "d")])
def test_a_place_that_cannot_be_is_refused(path):
    with pytest.raises(UneditableError):
        set_value("a: 1\nc: [1]\n", path, 1)
    with pytest.raises(UneditableError):
        remove_value("a: 1\nc: [1]\n", path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_file_is_saved_as_it_was(encoding, mark):
    saved = f"{mark}a: é\r\nb: 1\r\n".encode(encoding)
    edited = encode_like(saved, set_value(decode(saved, "f"), ("b",), 2))
    assert edited == f"{mark}a: é\r\nb: 2\r\n".encode(encoding)


WRITTEN = """\
# top
first: &shared
  name: 'one'   # beside
  list: [a, "b", {c: 1}]
  text: |
    line

    more

# between
second: *shared
third:
  <<: *shared
  name: &word two
items:
- plain
-
- - nested
  - *word
- key: 1  # one
  folded: >-
    a
    b
  empty: {}
wide: {
    a: 1,  # first
    b: [],
    c:
  }
---
kept:
    - |+
      x

    -   deep:
            er: !!str 1
last: |
  end"""
SCALARS = [None, True, 0, 7, 0.5, "", "a", "1.10", "no", "a: b", "x, [y]", "a\nb\n", " a\nb", "é #"]


def _any_value(rng, depth=2):
    match rng.randrange(4) if depth else 0:
        case 2:
            return [_any_value(rng, depth - 1) for _ in range(rng.randrange(3))]
        case 3:
            return {key: _any_value(rng, depth - 1) for key in rng.sample(["k", "a/b", "on"], 2)}
    return rng.choice(SCALARS)


def _change(rng, root):
    holder, key = rng.choice(list(places(root)) or [(root, None)])
    match rng.randrange(3) if key is not None else 2:
        case 0:
            holder[key] = _any_value(rng)
        case 1:
            del holder[key]
        case _ if isinstance(holder, list):
            holder.insert(rng.randint(0, len(holder)), _any_value(rng))
        case _:
            holder[rng.choice(["new", "x.y/z", "1"])] = _any_value(rng)


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(600), marks=pytest.mark.extended)])
def test_any_edits_read_back_as_asked_to_another_parser(seeds):
    as_json = json.dumps(read_documents(WRITTEN)[0].value, indent=2)
    for seed in seeds:
        rng = random.Random(seed)
        text, load = (
            (WRITTEN, yaml.safe_load_all) if seed % 5 else (as_json, lambda t: [json.loads(t)])
        )
        for _ in range(4):
            wanted = [copy.deepcopy(document.value) for document in read_documents(text)]
            index = rng.randrange(len(wanted))
            _change(rng, wanted[index])
            text = rewrite(text, wanted[index], index)
            assert list(load(text)) == wanted, (seed, text)
            assert rewrite(text, wanted[index], index) == text
        assert seed % 5 == 0 or ("# top\n" in text and "# between\n" in text), seed


def test_a_changed_scalar_changes_one_line():
    text = WRITTEN.replace("second: *shared\n", "").replace("  <<: *shared\n", "")
    for path in [("first", "name"), ("first", "list", 2, "c"), ("items", 3, "key"), ("wide", "a")]:
        lines = zip(text.split("\n"), set_value(text, path, "new").split("\n"), strict=True)
        assert sum(old != new for old, new in lines) == 1


SECTIONS = """\
# top
---
first:  # beside
    name: 'one'
    text: |
      line

    # above
    flow: [a, "b", {c: 1}]
    gone:
       # deep
        er: {}
        kept: |+
          x

# between
second:
    only:
        items:
        - plain
        - key: 1  # one
          folded: >-
            a
    empty:
third:
    <<: {a: 1}
    b: 2
last: |
  end
"""


@pytest.mark.parametrize("seeds", [range(60), pytest.param(range(900), marks=pytest.mark.extended)])
def test_many_edits_by_section_give_the_text_that_one_after_another_gives(seeds, monkeypatch):
    by_sections, taken = editing._by_sections, []

    def noted(*arguments):
        taken.append(by_sections(*arguments))

    monkeypatch.setattr(editing, "_by_sections", noted)
    for seed in seeds:
        rng = random.Random(seed)
        text = SECTIONS if seed % 5 else SECTIONS.replace("    b: 2", "    b:\n     - 2")
        if seed % 3 == 0:
            text = text.replace("only:", "only: &x").replace("empty:", "empty: *x")
        for _ in range(2):
            wanted = read_documents(text)[0].value
            for _ in range(6):
                _change(rng, wanted)
            wanted = dict(rng.sample(list(wanted.items()), len(wanted))) if seed % 2 else wanted
            text = rewrite(text, wanted)
            assert taken[-1] in (None, text), seed
    assert taken.count(None) < len(taken) / 2
