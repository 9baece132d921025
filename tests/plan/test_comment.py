"""The plan as Markdown, and as a comment on a real forge."""

import pytest

from gitops.plan.model import Plan
from gitops.report.plan.markdown import markdown
from gitops.report.plan.text import text
from tests.lab.process import wait_for
from tests.plan.cases import AMD, MIXED, file, machine_config
from tests.plan.repository import Repository

PULL = {"head": "edit", "base": "main", "title": "Edit"}


def named(cluster, name, **update):
    return cluster.model_copy(update={"name": name, **update})


def test_clusters_that_change_alike_share_a_section():
    def upgraded(name):
        before = AMD.group("nodes", [f"{name}-0"])
        return named(before.to(before.group("gpu.driver.version", "6.4.3")), name)

    content = markdown(Plan(clusters=[upgraded(name) for name in "abc"]))
    assert content.count("###") == 1
    assert "### `a`, `b`, `c`: Reboot" in content
    assert "3 named nodes in all" in content


@pytest.mark.parametrize("limit", [2_000, 20_000, 65_000])
def test_200_unlike_clusters_fit_and_the_worst_stay(limit):
    big = MIXED.to(MIXED.set("nodeGroups", {}).set("networks", {}))
    mild = AMD.to(AMD.group("gpu.metrics", False))

    def unlike(cluster, index):
        first = cluster.disruptions[0].model_copy(update={"cause": f"cause é {index}"})
        return named(cluster, f"site-{index}", disruptions=[first, *cluster.disruptions[1:]])

    plan = Plan(clusters=[unlike(big if i < 10 else mild, i) for i in range(200)])
    content = markdown(plan, limit)
    assert len(content.encode()) <= limit
    assert "Reboot in 10, PodRestart in 190" in content
    assert all(f"`site-{index}`: Reboot" in content for index in range(10))
    assert content.endswith("for all of it.")
    assert ("`site-199`" in content) == ("cause é 0" in content) == (limit > 2_000)


def test_a_decoded_file_is_shown_by_line_and_stays_text():
    hostile = "a\n```\n@everyone \x1b[2J</details>\n"
    before, after = (
        AMD.add(machine_config("a", "mi210", file("/etc/@all|*x*", content)))
        for content in ("a\nb\n", hostile)
    )
    plan = Plan(clusters=[before.to(after)])
    content = markdown(plan)
    assert "\n-     b\n+     ```\n" in content
    assert "````diff" in content
    assert r"`/etc/@all\|*x*`" in content
    assert "\x1b[2J" not in content + text(plan)


@pytest.mark.lab
def test_one_comment_is_kept_up_to_date_on_gitea(gitea, tmp_path):
    url = gitea.create_repository()
    path = "/repos/" + url.removeprefix(gitea.url).strip("/").removesuffix(".git")
    repo = Repository(tmp_path, "t4-passthrough")
    repo.git("push", "-q", gitea.authenticated(url), "main")
    repo.write("README.md", "A change.\n")
    repo.commit()
    repo.git("push", "-q", gitea.authenticated(url), "main:refs/heads/edit")
    opened = wait_for(
        lambda: gitea.http.post(f"{path}/pulls", json=PULL).json().get("number"), "a pull request"
    )

    def comments():
        line = f"--comment --forge gitea --repo {url} --pull-request {opened} --fail-on Reboot"
        code = repo.plan(line, env={"GPU_GITOPS_TOKEN": gitea.token}).code
        return code, [c["body"] for c in gitea.http.get(f"{path}/issues/{opened}/comments").json()]

    spec = "overlays/t4-passthrough/cluster.yaml"
    repo.replace(spec, "cpu: amd", "cpu: intel")
    repo.render()
    code, (body,) = comments()
    assert (code, "**Reboot**" in body) == (1, True)
    repo.replace(spec, "cpu: intel", "cpu: amd")
    repo.render()
    code, (body,) = comments()
    assert (code, "No changes in 1 cluster" in body) == (0, True)
