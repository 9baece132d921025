"""A spec as people really type and save it reads like a clean one."""

import random

import pytest

from gitops.catalog import cards
from gitops.errors import BadInputError
from gitops.spec.loading.loader import load_spec, parse_spec
from gitops.workflows.render.compiling import compile_spec
from tests.lab.tools import CHECKOUT
from tests.support.rendering import Rendered, groups, refusals, spec_text

CLEAN = spec_text(
    """
    nodeGroups:
      a:
        nodes: [a-0]
        cpu: intel
        gpu:
          model: MI300X
          count: 8
          mode: vf-passthrough
          devicePlugin: {enabled: false}
    """,
    openshift='{version: "4.20"}',
)


def load(folder, data):
    path = folder / "overlays/sample/cluster.yaml"
    path.parent.mkdir(parents=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return load_spec(path, folder).spec


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"%YAML 1.1\n---\n{CLEAN}...\n---\n# nothing more\n",
        CLEAN.replace("cpu: intel", "<<: &host {cpu: intel}"),
        CLEAN.replace("intel", "Intel").replace("vf-passthrough", "VF_Passthrough"),
        CLEAN.replace("MI300X", "AMD Instinct™ mi300x"),
        CLEAN.replace("count: 8", 'count: "8"'),
        CLEAN.replace('"4.20"', "4.20"),
        CLEAN.replace('"4.20"', "v4.20.3"),
        CLEAN.replace("false", "No"),
        CLEAN + "networks:\noperators:\n",
    ],
    ids=lambda data: "",
)
def test_reads_like_the_clean_spec(tmp_path, data):
    assert load(tmp_path, data) == parse_spec(CLEAN).spec


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("count:", "cuont:", 11, "did you mean count?"),
        ("count: 8", "cuont:", 11, "did you mean count?"),
        ("MI300X", "MI3000X", 10, "did you mean MI300X?"),
        ("MI300X", "A100", 10, "ambiguous (say A100-SXM-40GB or A100-PCIe-40GB or"),
        ("vf-passthrough", "vf-passthru", 12, "did you mean vf-passthrough?"),
        ("cpu: intel", "nodes: [b]", 8, "duplicate key"),
        ("    cpu", "\tcpu", 8, "a tab"),
        ("cpu: ", "cpu:\u00a0", 8, "a non-breaking space"),
        ("apiVersion", "```yaml\napiVersion", 1, "a Markdown code fence"),
        ("  a:", "  ../a:", 6, "not a Kubernetes name"),
        ("  a:", "  GPU_nodes:", 6, "not a Kubernetes name"),
        ("name: sample", "name: other", 3, "differs from its folder"),
        ("    cpu", "<<<<<<< HEAD\n    cpu", 8, "merge conflict"),
        ("count: 8", "count: true", 11, "whole number"),
        ("nodes: [a-0]", "nodes: a-0", 7, "should be a list"),
    ],
)
def test_is_refused_with_file_line_and_cause(tmp_path, old, new, line, cause):
    with pytest.raises(BadInputError) as caught:
        load(tmp_path, CLEAN.replace(old, new))
    (problem,) = caught.value.problems
    assert (problem.file, problem.line) == ("overlays/sample/cluster.yaml", line)
    assert cause in str(problem)


@pytest.mark.parametrize(
    ("typed", "read"), [("74e1", "74e1"), ("0200", "0200"), ("0x74A1", "74a1")]
)
def test_an_unquoted_id_is_read_from_its_text(typed, read):
    body = groups(a=f"gpu: {{vendor: AMD, deviceIds: [{typed}], driver: {{version: 6.20}}}}")
    rendered = Rendered(body)
    assert rendered.expected("a")["devices"] == {f"1002:{read}": None}
    assert rendered.spec("DeviceConfig/a")["driver"]["version"] == "6.20"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("NVIDIA A100 80GB PCIe", "A100-PCIe-80GB"),
        ("NVIDIA-A100-SXM4-40GB", "A100-SXM-40GB"),
        ("NVIDIA H100 80GB HBM3", "H100-SXM"),
        ("Tesla V100-PCIE-32 GB", "V100-PCIe-32GB"),
        ("Tesla T4", "T4"),
        ("l40s", "L40S"),
        ("AMD Radeon PRO V710", "V710"),
        ("AMD Instinct MI 300X", "MI300X"),
        ("MI300X HF", "MI300X-HF"),
        ("AMD Instinct(TM) MI300X Accelerator 192GB", "MI300X"),
        ("NVIDIA A100 80G PCIe", "A100-PCIe-80GB"),
        ("NVIDIA A10 24GB", "A10"),
        ("NVIDIA B300 SXM6 AC", "B300"),
        ("NVIDIA GH200 144G HBM3e", "GH200"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX-PRO-6000-Server"),
        ("RTX PRO 6000", "RTX-PRO-6000-Server"),
        ("NVIDIA RTX A6000", "RTX-A6000"),
        ("NVIDIA-RTX-6000-Ada-Generation", "RTX-6000-Ada"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "RTX-4000-SFF-Ada"),
        ("Quadro RTX 8000", "Quadro-RTX-8000"),
        ("NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "RTX-PRO-6000-Workstation"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "RTX-PRO-6000-Max-Q"),
    ],
)
def test_marketing_names(typed, name):
    assert [card.name for card in cards.named(typed)] == [name]


def test_each_cards_name_and_aliases_mean_that_card_alone():
    for card in cards.CARDS:
        for name in (card.name.lower(), *card.aliases):
            assert cards.named(name) == [card]


@pytest.mark.parametrize("typed", ["", "NVIDIA", "80GB", "PCIe", "HBM3", "RTX 6000", "H100 96GB"])
def test_part_of_a_name_or_another_product_is_no_card(typed):
    assert cards.named(typed) == []


@pytest.mark.parametrize(
    ("gpu", "hint"),
    [
        ("model: RTX A6001", "did you mean RTX-A6000?"),
        ("model: RTX 6800", "did you mean RTX-"),
        ("model: RX 6700", "did you mean RX-"),
        ("model: Radeon RX 6700", "(give vendor and deviceIds"),
        ("model: GeForce GTX 6800", "give vendor and deviceIds"),
        ("model: GTX 6800", "give vendor and deviceIds"),
        ("model: Intel Max 1100", "give vendor and deviceIds"),
        ("model: Tesla V620X", "give vendor and deviceIds"),
        ("model: V610", "give vendor and deviceIds"),
        ("model: V610, vendor: amd", "did you mean V"),
        ("model: L41, vendor: amd", "give vendor and deviceIds"),
    ],
)
def test_no_card_of_another_vendor_is_suggested(gpu, hint):
    (problem,) = refusals(groups(a=f"gpu: {{{gpu}}}"))
    assert hint in problem


@pytest.mark.parametrize(("typed", "mode"), [("0600", 0o600), ("755", 0o755), ("0o640", 0o640)])
def test_a_mode_is_octal(typed, mode):
    rendered = Rendered(groups(a=f"host: {{files: {{/a: {{content: x, mode: {typed}}}}}}}"))
    assert rendered.spec("MachineConfig/a")["config"]["storage"]["files"][0]["mode"] == mode


def test_ignitions_decimal_mode_is_not_misread():
    (problem,) = refusals(groups(a="host: {files: {/a: {content: x, mode: 420}}}"))
    assert "as 0644" in problem


JUNK = [
    *("", "~", "[]", "{}", "[[]]", "{a: b}", "[{}]", "[~]", "-1", "0", "1e999", "9" * 5000, "true"),
    *(
        "../x",
        '"\\0"',
        '"\\e[2J"',
        "é",
        "*x",
        "!!set {}",
        "1g.5gb",
        "T4",
        "absent",
        "master",
        "a" * 300,
    ),
]


def mutated(text, chance):
    lines = text.splitlines()
    for _ in range(chance.randint(1, 3)):
        index = chance.randrange(len(lines))
        key, colon, _ = lines[index].partition(":")
        lines[index : index + 1] = chance.choice(
            [
                [],
                [f"{key}{colon} {chance.choice(JUNK)}"],
                [f"{key}{colon} {chance.choice(lines).partition(':')[2]}"],
                [lines[index], " " * (len(key) - len(key.lstrip())) + chance.choice(lines).strip()],
                [lines[index].replace(key.strip(), key.strip()[1:], 1)],
            ]
        )
    return "\n".join(lines)


@pytest.mark.parametrize(
    "path", sorted(CHECKOUT.glob("overlays/*/cluster.yaml")), ids=lambda p: p.parent.name
)
def test_a_damaged_spec_renders_or_is_refused_with_a_line(path):
    chance, text, refused = random.Random(0), path.read_text(), []
    for _ in range(60):
        try:
            compile_spec(parse_spec(mutated(text, chance)))
        except BadInputError as error:
            refused += error.problems
    assert refused
    assert all(problem.line and str(problem).isprintable() for problem in refused)
