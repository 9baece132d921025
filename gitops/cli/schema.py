"""`schema`: the JSON Schema of a format."""

import click

from gitops.cli.output import result


@click.command()
@click.argument(
    "document",
    type=click.Choice(("cluster", "expectations", "verdict"), case_sensitive=False),
    default="cluster",
)
def command(document: str) -> None:
    """Print the JSON Schema of a cluster spec, the expectations or a verdict.

    \b
    Examples:
      gpu-gitops schema > schemas/cluster.json   For an editor to complete specs by
      gpu-gitops schema verdict                  For a program that reads verdicts
    """
    from gitops.spec.loading.schema import schema_text

    result(schema_text(document))
