"""What we write must read back the same, to us and to every other reader."""

import re
import subprocess

import pytest
import yaml
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from gitops.kube.yaml.reader import read_documents, read_value
from gitops.kube.yaml.scalars import as_dumped, as_kubectl, as_kustomize
from gitops.kube.yaml.writer import write_yaml

TRAPS = [
    *["0200", "0644", "03", "0280", "74e1", "20e0", "1e10", "24.10", "4.20"],
    *["10de", "1_000", "0x1F", "0o17", "0O7", "0b11", "+1", ".5", "1.", "-0"],
    *["on", "off", "yes", "no", "y", "n", "Y", "N", "~", "null"],
    *["Null", "true", "TRUE", "<<", "=", "1:20", ".inf", "-.INF", ".nan", "1e-07", "1e400"],
    *["2026-01-02", "2026-1-2", "2026-01-02T03:04:05Z", "12345678901234567890", "---", "..."],
    *["-", "?", "#", "!", "&", "*", "%"],
    *["", " ", "a: b", "a #b", " a", "a ", "a\n", "a\n\n", "\na", " a\nb", "a \nb", "a\tb\n"],
    *["\ta\nb", "\n", "\n\n", "a\r\nb", "a\x85b", "a\u2028b\n", "\ufeffa", "é😀\n", "${A}"],
    "word " * 60,
]
texts = (
    st.sampled_from(TRAPS)
    | st.text("0123456789eE._-+:xob", max_size=6)
    | st.text("a \n\t#:-'\"\\|>\r\x85\u2028", max_size=6)
    | st.text(max_size=10)
)
scalars = texts | st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.just(0.5)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=150)
@given(values)
@example(TRAPS)
@example(dict.fromkeys(TRAPS, 1))
@example([1e-07, 1.5e-9, 2.5e30])
def test_every_reader_gets_back_what_was_written(value):
    document = {"value": value}
    written = write_yaml(document)
    for dialect in (as_dumped, as_kubectl, as_kustomize):
        assert read_value(written, dialect=dialect) == document
    assert yaml.safe_load(written) == document


# Shrinking would start Kustomize thousands of times.
@settings(max_examples=12, phases=[Phase.explicit, Phase.generate])
@given(st.lists(texts, min_size=20, max_size=40))
@example(TRAPS)
def test_text_survives_kustomize(tmp_path_factory, strings):
    folder = tmp_path_factory.mktemp("kustomize")
    # Kustomize refuses or alters these controls, however they are written.
    strings = [re.sub("[\x7f-\x9f\ufffe\uffff]", "", string) for string in strings]
    obj = {"apiVersion": "a.b/v1", "kind": "A", "metadata": {"name": "a"}, "spec": strings}
    (folder / "a.yaml").write_text(write_yaml(obj))
    (folder / "kustomization.yaml").write_text("resources: [a.yaml]\n")
    built = subprocess.run(["kustomize", "build", folder], capture_output=True, check=True)
    assert read_value(built.stdout.decode(), dialect=as_kustomize) == obj


def test_documents_stay_apart_after_text_that_keeps_its_newlines():
    documents = [{"a": "one\n\n"}, {"b": "two\n"}]
    assert [d.value for d in read_documents(write_yaml(*documents))] == documents


def test_shared_values_get_no_alias_and_long_lines_no_fold():
    shared = {"k": "word " * 40 + "end"}
    assert write_yaml([shared, shared]) == f"- k: {shared['k']}\n" * 2


@pytest.mark.parametrize(
    ("scalar", "dumped", "kustomize", "kubectl"),
    [
        ("0644", "0644", 420, 420),
        ("0280", "0280", 280, 280),
        ("74e1", "74e1", 740, 740),
        ("10de", "10de", "10de", "10de"),
        ("24.10", 24.1, 24.1, 24.1),
        ("on", "on", "on", True),
        ("2026-01-02", "2026-01-02", "2026-01-02T00:00:00Z", "2026-01-02"),
        ("1٢", "1٢", "1٢", "1٢"),
    ],
)
def test_a_bare_scalar_means_what_its_reader_takes_it_for(scalar, dumped, kustomize, kubectl):
    read = [dialect(scalar) for dialect in (as_dumped, as_kustomize, as_kubectl)]
    assert read == [dumped, kustomize, kubectl]
