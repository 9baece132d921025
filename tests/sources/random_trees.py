"""Seeded trees of plain kustomizations, with the YAML on which readers are known to differ."""

from random import Random

SCALARS = [
    *("a", "on", "No", "y", "~", "null", "true", "1", "-0", "01", "08", "0x1F", "0o17", "1_000"),
    *("1.0", "1e3", "1e400", ".5", ".inf", "-.INF", ".nan", "1:30"),
    *("2026-01-02", "2026-01-02T03:04:05Z", "=", "<<", "a:b", "é", "😀", "0b11", "+1", "1e21"),
    *("9223372036854775808", "[2026-01-02T03:04:05Z]", "[on, 1:30, é]", "{a: 'b\n\n      c'}"),
    *("''", '"1"', "'on'", '"a\\nb"', '" a\\n"', '"\\ta\\n"', '"\\n"', '"\\0"', '"\\x85"', "a # b"),
    *('"\\/"', '"\\ud83d\\ude00"', '"\\u2028a"', '"a \\n"', "'<<'", '"2026-01-02"', "a\tb", "*a"),
    *("!!str 1", "!!int '1'", "!!float 1", "!!binary YQ==", "!x a", "! 1", "&a 1", "&a", ""),
    *("[]", "{}", "[a, ]", "[~]", "[a:b]", "{a}", "{a: }", "{a: ~}", "[a: b]", "&a {b: c}", "[a?]"),
    *("0xFFFFFFFFFFFFFFFF", "0.1234567890123456789", "1e-7", "123456789012345678.0", "-0.0"),
    " ".join(["word"] * 40),
]
KEYS = [*"abcde" * 12, "1", "1.5", "true", "on", "y", "~", "2026-01-02", "<<", "'<<'", "'1'", "="]
KEYS += ['"on"', "é", "&a k", "''"]
LINES = [*["text"] * 6, "a b", "  deeper", "", "\ttab", "trailing ", "# hash", "---", "a: b", " "]
SEPARATORS = [*["---\n"] * 30, "--- # a\n", "---\n---\n", "...\n---\n", "--- !!map\n", "---#\n"]
OPENINGS = [*[""] * 40, "---\n", "# a\n---\n", "\ufeff", "%YAML 1.1\n---\n", "%YAML 1.2\n---\n"]
ANNOTATIONS = [
    *["a"] * 6,
    *(f"config.kubernetes.io/{name}" for name in ("local-config", "path", "index", "origin")),
    *(f"internal.config.kubernetes.io/{name}" for name in ("id", "previousNames", "seqindent")),
    *("config.k8s.io/id", "alpha.config.kubernetes.io/transformations"),
    *("kustomize.config.k8s.io/needs-hash", "kustomize.config.k8s.io/behavior"),
]
SETTINGS = [
    *("apiVersion: kustomize.config.k8s.io/v1beta1", "kind: Kustomization", "patches: []"),
    *("apiVersion: kustomize.config.k8s.io/v1", "kind: kustomization", "kind: Component", "kind:"),
    *("namspace:", "namespace:", "images: {}", "images:", "labels: []", "Resources: []", "bases:"),
    *("metadata: {name: a}", "metadata: {name: 1}", "metadata: {a: b}", "metadata: a"),
    *("metadata: {labels: {a: on}}", "metadata: {annotations: {a: b}}", "commonLabels: {}"),
    *("helmCharts: []", "transformers:", "vars: []", "crds: []", "components: []", "replicas: []"),
]
TYPES = [("v1", "ConfigMap"), ("a.io/v1", "Thing"), ("v1", "Namespace"), ("a.io/v1", "AllowList")]


class _Writer(Random):
    def rarely(self, odds=12):
        return self.randrange(odds) == 0

    def value(self, indent, depth=0):
        """What follows a key or a dash."""
        pad, form = " " * indent, self.randrange(8 if depth < 2 else 5)
        if form < 3:
            return f" {self.choice(SCALARS)}\n"
        if form == 3:
            return " a\n" if self.rarely(2) else f" a\n\n{pad}b\n"
        if form == 4:
            head = self.choice("||>") + self.choice(["", "", "-", "+", "2"])
            lines = self.choices(LINES, k=self.randint(1, 3))
            return f" {head}\n" + "".join(f"{pad}{line}\n" for line in lines)
        keys = dict.fromkeys(self.choices(KEYS, k=self.randint(1, 2)))
        heads = ["-" if form == 5 else f"{key}:" for key in keys]
        return "\n" + "".join(f"{pad}{head}{self.value(indent + 2, depth + 1)}" for head in heads)

    def object(self):
        version, kind = self.choice(TYPES)
        text = f"apiVersion: {version}\nkind: {kind}\nmetadata:\n"
        text += f"  name: {'same' if self.rarely(5) else f'n{self.randrange(10**6)}'}\n"
        text += self.choice(["", "  namespace: default\n", "  namespace: a\n", "  namespace:\n"])
        for field in ("annotations", "labels"):
            if self.rarely(5):
                text += f"  {field}:\n    {self.choice(ANNOTATIONS)}:{self.value(6, 1)}"
        return text + f"spec:{self.value(2)}"

    def document(self):
        if self.rarely(25):
            return self.choice(["# nothing\n", "{}\n", "null\n", "[]\n", "kind: List\nitems: []\n"])
        if self.rarely():
            head = '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "j"}, "a": '
            values = ["1.0", "1e3", '"\\/"', '"\\ud83d\\ude00"', "[null]", '1, "a": 2', "null"]
            return head + self.choice(values) + "}\n"
        if not self.rarely():
            return self.object()
        head = self.choice(["kind: List\nitems:\n"] * 3 + ["kind: ThingList\nitems:\n", ""])
        return head + "- " + self.object().replace("\n", "\n  ").removesuffix("  ")

    def file(self):
        text = self.choice(OPENINGS) + self.document()
        if self.rarely(4):
            text += self.choice(SEPARATORS) + self.document()
        text = text.removesuffix("\n") if self.rarely() else text
        text = text.replace("\n", self.choice(["\r\n", "\r\n", "\r"])) if self.rarely() else text
        return text.encode("utf-16" if self.rarely(40) else "utf-8")

    def kustomization(self, resources):
        text = "resources:\n" + "".join(f"- {path}\n" for path in resources)
        if self.rarely(30):
            text = self.choice(["", "resources: []\n", "resources:\n"])
        return text + (f"{self.choice(SETTINGS)}\n" if self.rarely(6) else "")


def random_tree(seed):
    """Files by path. The kustomization to build is in `top`."""
    writer = _Writer(seed)
    files, resources = {"top/a.yaml": writer.file()}, ["a.yaml"]
    if writer.rarely(4):
        base = writer.choice([*["../base"] * 9, "b", "./b/", "01", "no", "1.0", "..", "x/../b"])
        folder = f"top/{base.replace('x/../', '')}"
        files[f"{folder}/b.yaml"] = writer.file()
        files[f"{folder}/kustomization.yaml"] = writer.kustomization(["b.yaml"])
        resources += [base] * (2 if writer.rarely(30) else 1)
    files["top/kustomization.yaml"] = writer.kustomization(resources)
    if writer.rarely(60):
        files["top/Kustomization"] = writer.kustomization(resources)
    return files
