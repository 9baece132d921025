import pytest

from tests.support.rendering import Rendered, groups, refusals

NEW = "{version: 4.21}"


def group(card="model: H200-SXM", node="a", more=""):
    return f"nodes: [{node}], gpu: {{{card}, count: 4, allocation: dra}}{more}"


def nvidia(settings, **bodies):
    return f"operators: {{nvidiaGpu: {{{settings}}}}}\n" + groups(**bodies or {"a": group()})


def of_kind(body, kind):
    return [o for o in Rendered(body, NEW).compiled.rendering.objects if o["kind"] == kind]


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (nvidia("channel: v26.3"), "from release 26.7"),
        (groups(a=group("model: H200-SXM, driver: {version: 570.172.08}")), "driver 580 or later"),
        (
            groups(a=group("model: H200-SXM, timeSlicing: 2")),
            "timeSlicing: needs the device plugin",
        ),
        (groups(a=group("model: H200-SXM, mig: 1g.18gb")), "mig: needs the device plugin"),
        (
            groups(a=group("model: MI300X, devicePlugin: {naming: mixed}")),
            "needs the device plugin",
        ),
        (groups(a=group("model: T4, mode: pf-passthrough", more=", cpu: amd")), "to pods"),
        (groups(a=group(), b="nodes: [b], gpu: {model: T4}"), "needs a ClusterPolicy"),
        (
            groups(a=group(), b="nodes: [b], cpu: amd, gpu: {model: T4, mode: pf-passthrough}"),
            "needs a ClusterPolicy",
        ),
        (nvidia("operands: {toolkit: {enabled: true}}"), "no operand of a GPUCluster"),
        (nvidia("operands: {draDriver: {enabled: false}}"), "follows from allocation"),
        (nvidia("migStrategy: mixed"), "no effect on a GPUCluster"),
        (nvidia("draFeatureGates: {DynamicMIG: true, MPSSupport: true}"), "does not start"),
        (nvidia("draFeatureGates: {DeviceMetadata: true}"), "PassthroughSupport off"),
        (nvidia("draFeatureGates: {IMEXDaemonsWithDNSNames: false}"), "ComputeDomainCliques on"),
        (nvidia("computeDomains: true", a="nodes: [a], gpu: {model: T4}"), "no group that says"),
        ("operators: {amdGpu: {release: '1.4'}}\n" + groups(a=group("model: MI300X")), "1.5"),
        (
            "operators: {amdGpu: {images: {draDriver: 'a.example.com/b:v1.0.0'}}}\n"
            + groups(a=group("model: MI300X, driver: {version: '31.40'}")),
            "finds no GPU",
        ),
    ],
)
def test_what_cannot_work_is_refused(body, says):
    assert says in str(refusals(body, NEW))


@pytest.mark.parametrize("model", ["H200-SXM", "MI300X"])
def test_too_old_a_platform_is_refused(model):
    assert "DRA needs OpenShift 4.21" in str(refusals(groups(a=group(f"model: {model}"))))


@pytest.mark.parametrize(("model", "is_on"), [("H200-SXM", False), ("GB200", True)])
def test_compute_domains_follow_the_card(model, is_on):
    (cluster,) = of_kind(groups(a=group(f"model: {model}")), "GPUCluster")
    assert cluster["spec"]["draDriver"]["computeDomains"] == {"enabled": is_on}


def test_taints_reach_both_kubelet_plugins():
    taints = ", tolerateTaints: [team]"
    body = groups(a=group(more=taints), b=group("model: MI300X", "b", taints))
    ((cluster,), (config,)) = of_kind(body, "GPUCluster"), of_kind(body, "DeviceConfig")
    for holder in (cluster["spec"]["daemonsets"], config["spec"]["draDriver"]):
        assert {"key": "team", "operator": "Exists"} in holder["tolerations"]


def test_only_a_cluster_with_dra_gets_its_checks_and_rights():
    delivery = "delivery: {repo: 'https://git.example.com/a.git', argocd: {}, flux: {}}\n"

    def naming_it(body):
        files = Rendered(delivery + groups(a=body), NEW).compiled.rendering.side_files
        return {name for name, text in files.items() if "gpucluster" in text.lower()}

    checks = {"argocd/patch-argocd.yaml", "argocd/patch-argocd-cm.yaml", "flux/drivers.yaml"}
    assert naming_it(group()) == checks | {"argocd/clusterrole.yaml"}
    # It has yet to prune the GPUCluster.
    assert naming_it(group(more=", state: absent")) == {"argocd/clusterrole.yaml"}
    assert naming_it("nodes: [a], gpu: {model: T4}") == set()


def test_a_mirror_serves_amds_dra_driver():
    card = "model: MI300X, driver: {source: inbox}"
    catalogs = "{certified-operators: a, redhat-operators: b}"
    body = f"disconnected: {{mirror: m.example.com, catalogs: {catalogs}}}\n" + groups(
        a=group(card)
    )
    (config,) = of_kind(body, "DeviceConfig")
    assert config["spec"]["draDriver"]["image"] == "m.example.com/rocm/k8s-gpu-dra-driver:v1.0.1"
    images = Rendered(body, NEW).compiled.rendering.images.sources
    assert "docker.io/rocm/k8s-gpu-dra-driver:v1.0.1" in images
    assert not any("k8s-device-plugin" in image for image in images)
