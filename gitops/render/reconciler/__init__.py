"""The reconciler's Deployment, Service and monitoring."""

from datetime import timedelta

from gitops.catalog.marks import NAMESPACE
from gitops.catalog.reconciler import METRICS_PORT, NAME
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.units import format_duration
from gitops.render.parts import given, named
from gitops.render.reconciler import build
from gitops.render.reconciler.alerts import alert_groups
from gitops.render.rendering import Rendering
from gitops.render.waves import Wave
from gitops.spec.models.cluster import Cluster
from gitops.spec.models.reconciler import PublicKey, Reconciler, SecretKey

_LABELS = {"app.kubernetes.io/name": NAME}
_PORT = "metrics"
_CREDENTIALS = "/etc/gpu-gitops"
# Two shallow clones and one checkout. Past it, the pod is replaced before it fills its node.
_WORK_FOLDER_SIZE = "2Gi"


def render(out: Rendering) -> None:
    """Comes after every other component, since its rights follow from their objects."""
    if (spec := out.spec.reconciler) is None:
        return
    # It brings all that says what is read from a cluster, which no other spec needs.
    from gitops.render.reconciler.rights import render_rights

    def add(kind: kinds.Kind, wave: Wave, why: str, body: Obj) -> str:
        return out.add(kind, NAME, wave, why, body, namespace=NAMESPACE, labels=dict(_LABELS))

    account = add(kinds.SERVICE_ACCOUNT, Wave.REPORTING, "The reconciler's identity.", {})
    if spec.build:
        image = build.render_build(out, spec.build, spec.pull_secret)
    else:
        image = out.images.use(spec.image or "")
    why = "Judges this cluster by Git, and publishes the verdict."
    wave = build.WAVE if spec.build else Wave.REPORTING
    add(kinds.DEPLOYMENT, wave, why, {"spec": _deployment(out.spec, spec, image, account)})
    ports = [{"name": _PORT, "port": METRICS_PORT, "targetPort": _PORT}]
    service = {"spec": {"selector": _LABELS, "ports": ports}}
    add(kinds.SERVICE, Wave.REPORTING, "Exposes the reconciler's metrics.", service)
    if spec.monitoring:
        # Last, so that a cluster without these kinds still gets its drivers.
        monitor = {"selector": {"matchLabels": _LABELS}, "endpoints": [{"port": _PORT}]}
        why = "Has user workload monitoring scrape the reconciler."
        add(kinds.SERVICE_MONITOR, Wave.CONSUMERS, why, {"spec": monitor})
        groups = alert_groups(out.spec.name, spec.poll or timedelta())
        why = "Alerts on nodes, on drift, and on a reconciler that has gone silent."
        add(kinds.PROMETHEUS_RULE, Wave.CONSUMERS, why, {"spec": {"groups": groups}})
    render_rights(out, account)


def _files(spec: Reconciler) -> dict[str, SecretKey | PublicKey]:
    """The credentials to mount, by the name that each one's option starts with."""
    files = {
        "token": spec.token,
        "status-token": spec.status_token,
        "ssh-key": spec.ssh_key,
        "status-ssh-key": spec.status_ssh_key,
        "signing-key": spec.signing_key,
        "github-app-key": spec.github_app_key,
        "known-hosts": spec.known_hosts,
        "ca": spec.ca,
    }
    return {name: source for name, source in files.items() if source}


def _arguments(spec: Reconciler, cluster: Cluster) -> list[str]:
    delivery, overlay = cluster.delivery, f"overlays/{cluster.name}"
    durations = {"debounce": spec.debounce, "poll": spec.poll, "heartbeat": spec.heartbeat}
    options = {
        "repo": spec.repo,
        "branch": spec.branch or (delivery and delivery.branch),
        "path": spec.path or (delivery.path(overlay) if delivery else overlay),
        "load-restrictor": spec.load_restrictor == "none" and "none",
        "cluster": cluster.name,
        "status-repo": spec.status_repo,
        "status-branch": spec.status_branch,
        "publish": spec.publish,
        **{name: format_duration(value) for name, value in durations.items() if value},
        "author": spec.author,
        "forge": spec.forge,
        "forge-url": spec.forge_url,
        "proxy": spec.proxy,
        "git-username": spec.git_username,
        "github-app-id": spec.github_app_id,
        **{f"{name}-file": f"{_CREDENTIALS}/{name}" for name in _files(spec)},
        "metrics-address": f":{METRICS_PORT}",
        # A container that restarts keeps its pod's name, and so its Lease.
        "identity": "$(POD_NAME)",
    }
    flags = ["--leader-elect", *([] if spec.commit_status else ["--no-commit-status"])]
    flags += ["--propose-drift"] if spec.propose_drift else []
    return ["reconcile", *(f"--{name}={value}" for name, value in options.items() if value), *flags]


def _projection(file: str, source: SecretKey | PublicKey) -> Obj:
    items = [{"key": source.key, "path": file}]
    if isinstance(source, PublicKey) and source.config_map:
        return {"configMap": {"name": source.config_map, "items": items}}
    return {"secret": {"name": source.secret, "items": items}}


def _probe(path: str) -> Obj:
    # Listing a large cluster keeps the process busy, and that is no reason to restart it.
    request = {"path": path, "port": _PORT}
    return {"httpGet": request, "periodSeconds": 10, "timeoutSeconds": 10, "failureThreshold": 6}


def _deployment(cluster: Cluster, spec: Reconciler, image: str, account: str) -> Obj:
    volumes: list[Obj] = [{"name": "tmp", "emptyDir": {"sizeLimit": _WORK_FOLDER_SIZE}}]
    mounts: list[Obj] = [{"name": "tmp", "mountPath": "/tmp"}]
    if sources := [_projection(file, source) for file, source in _files(spec).items()]:
        volumes.append({"name": "credentials", "projected": {"sources": sources}})
        mounts.append({"name": "credentials", "mountPath": _CREDENTIALS, "readOnly": True})
    container = {
        "name": "reconciler",
        "image": image,
        # A branch that is built again keeps its tag.
        **given(imagePullPolicy="Always" if spec.build else None),
        "args": _arguments(spec, cluster),
        "env": [{"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "ports": [{"name": _PORT, "containerPort": METRICS_PORT}],
        "livenessProbe": _probe("/healthz"),
        "readinessProbe": _probe("/readyz"),
        "resources": {"requests": {"cpu": "20m", "memory": "200Mi"}, "limits": {"memory": "1Gi"}},
        # No UID is named: the restricted SCC assigns one.
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": mounts,
    }
    pod: Obj = {
        "serviceAccountName": account,
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": volumes,
    }
    # A pod that names a Secret loses its account's, which is the one for the internal registry.
    if spec.pull_secret and not spec.build:
        pod["imagePullSecrets"] = [named(spec.pull_secret)]
    template = {"metadata": {"labels": _LABELS}, "spec": pod}
    return {"replicas": spec.replicas, "selector": {"matchLabels": _LABELS}, "template": template}
