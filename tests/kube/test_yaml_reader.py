import codecs

import pytest

from gitops.errors import BadInputError
from gitops.kube.text_files import decode, read_text
from gitops.kube.yaml.reader import read_documents, read_value

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("---\na: 1\n...\n---\n# nothing\n", {"a": 1}),
        ("%YAML 1.2\n---\na: 1\n", {"a": 1}),
        ("a: [quay.io/x:1, --addr=:80, '1']", {"a": ["quay.io/x:1", "--addr=:80", "1"]}),
        ("a: {url: http://x/y?z=1}", {"a": {"url": "http://x/y?z=1"}}),
        ("a: &x {k: 1, j: 1}\nb: {j: 2, <<: *x}", {"a": {"k": 1, "j": 1}, "b": {"k": 1, "j": 2}}),
        ("%YAML 1.2\n---\né: é😀\r\nb: [quay.io/a:b]", {"é": "é😀", "b": ["quay.io/a:b"]}),
        ("\ufeffa: [quay.io/a:b]", {"a": ["quay.io/a:b"]}),
        ("<<: [{a: 1}, {a: 2, b: 2}]", {"a": 1, "b": 2}),
        ("a: !!str 1\n1: '2'", {"a": "1", "1": "2"}),
    ],
)
def test_yaml_as_people_write_it(content, value):
    assert read_value(content) == value


def test_an_alias_is_a_copy():
    value = read_value("a: &x [1]\nb: *x")
    value["a"].append(2)
    assert value["b"] == [1]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3", 3, "duplicate key 'a'"),
        ("a:\n\tb: 1", 2, "a tab"),
        ("a: 1\nb: {{ .Values.x }}", 2, "not plain text"),
        ("a: &x [*x]", 1, "no complete anchor"),
        ("a: 1\nb: \x07", 2, "a character"),
        ("a: [b:c]\nb: 'open", 2, "not valid YAML"),
        ("a: 1\n---\nb: 2", 3, "more than one document"),
        ("<<: 3", 1, "takes a mapping"),
        pytest.param("a: " + "[" * 100_000, 1, "nested deeper", id="deep"),
        pytest.param(BOMB, 16, "aliases expand past", id="bomb"),
    ],
)
def test_a_mistake_is_named_with_its_line(content, line, cause):
    with pytest.raises(BadInputError, match=cause) as raised:
        read_value(content, "f.yaml")
    assert (raised.value.problems[0].file, raised.value.problems[0].line) == ("f.yaml", line)


def test_aliases_cannot_multiply_one_long_text():
    content = f"a: &x {'x' * 1_000_000}\nb: [{'*x, ' * 5_000}]"
    with pytest.raises(BadInputError, match="aliases expand past"):
        read_value(content)


def test_a_value_has_its_own_line_or_that_of_what_holds_it():
    _, document = read_documents("a: 1\n---\nb:\n  - x\n  - c: 1\n", with_lines=True)
    assert document.line == 3
    assert document.line_of(("b", 1, "c")) == 5
    assert document.line_of(("b", 0, "absent")) == 4


@pytest.mark.parametrize(
    "data",
    [
        "a: é\r\nb: 2\r\n".encode(),
        "a: é\rb: 2\r".encode(),
        codecs.BOM_UTF8 + "a: é\nb: 2\n".encode(),
        *("a: é\r\nb: 2\r\n".encode(e) for e in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert decode(data, "f") == "a: é\nb: 2\n"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"a: 1\nb: \xe9\n", "f:2: not UTF-8"),
        (b"a: 1\n<<<<<<< HEAD\n", "f:2: a leftover merge conflict"),
    ],
)
def test_text_that_cannot_be_meant_is_refused(data, said):
    with pytest.raises(BadInputError, match=said):
        decode(data, "f")


def test_a_file_past_its_limit_is_refused(tmp_path):
    (tmp_path / "f").write_bytes(b"#" * (2**20 + 1))
    with pytest.raises(BadInputError, match="limit of 1 MiB"):
        read_text(tmp_path / "f", 2**20)
