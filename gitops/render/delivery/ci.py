"""The CI file that has a forge review a repository of specs."""

from importlib.resources import files

SETUP = (
    "Set the CI variable GPU_GITOPS_SOURCE to the Git URL of gpu-gitops, and "
    "GPU_GITOPS_SOURCE_REF to the full id of one of its commits."
)
#: Each forge's path, and its file in `pipelines/`. Gitea and Forgejo run GitHub's workflows.
_FILES = {
    "github": (".github/workflows/gpu-gitops.yml", "github.yml"),
    "gitea": (".gitea/workflows/gpu-gitops.yml", "github.yml"),
    "gitlab": (".gitlab-ci.yml", "gitlab.yml"),
}


def ci_file(forge: str) -> tuple[str, str]:
    """The path and the text of a forge's CI file."""
    path, source = _FILES[forge]
    return path, (files(__package__) / "pipelines" / source).read_text("utf-8")
