"""`gpu-gitops collect`"""

from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import counted


@click.command(short_help="Write a small dump of what check reads.")
@options.paths
@options.cluster
@options.gpu_only
@options.load_restrictor
@click.option("-f", "--file", type=options.PATH, metavar="FILE", help="Write here, not to stdout.")
@options.output("yaml", "json")
def command(
    paths: tuple[Path, ...],
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
    gpu_only: bool,
    load_restrictor: LoadRestrictor,
    file: Path | None,
    output: str,
) -> None:
    """Write exactly what check reads for these manifests, for a support case or a test.

    Secrets are never read. Env values and file contents that the manifests do not hold are
    replaced by their digests. Names, labels and messages stay.

    \b
    Examples:
      gpu-gitops collect overlays/prod > prod.yaml
      gpu-gitops collect overlays/prod --dump must-gather.tar.gz -f small.yaml
      gpu-gitops check overlays/prod --dump prod.yaml
    """
    from gitops.report.dump import formatted
    from gitops.sources.cluster import ClusterSource
    from gitops.workflows import collect
    from gitops.workflows.check import load_desired

    cluster = ClusterSource(kubeconfig, context, dump)
    with progress("Building the manifests") as update:
        desired = load_desired(paths, gpu_only=gpu_only, load_restrictor=load_restrictor)
        update(cluster.reading)
        collected = collect.collect(desired, cluster)
        update(f"Writing {counted(len(collected.document['items']), 'object')}")
        content = formatted(collected.document, output)
    for gap in collected.gaps:
        note(f"warning: {gap}")
    if file:
        collect.save(content, file)
    else:
        result(content)
