"""Kernel Module Management, cluster side: a Module becomes images and an entry for each node."""

import re

from tests.lab.api import new
from tests.lab.daemon_sets import container, daemon_set
from tests.lab.objects import (
    dig,
    digest,
    has_labels,
    is_deleted,
    labels,
    name,
    namespace,
    tolerates,
)
from tests.lab.standins import builds, kmm_nodes, olm
from tests.lab.standins.kmm_nodes import NMC, PREFIX, entry_of, ready_label

FINALIZER = f"{PREFIX}module-finalizer"
SIGNING = "ModuleBuildSignConfig"
STATES = {None: "NeedsBuilding", "Success": "Exists", "Failure": "DoesNotExist"}


def version_label(module):
    return f"{PREFIX}version-module.{namespace(module)}.{name(module)}"


def step(cluster):
    if not olm.running(cluster, "kernel-module-management"):
        return
    for module in cluster.all("Module"):
        if is_deleted(module):
            _finalize(cluster, module)
        else:
            cluster.finalizer(module, FINALIZER)
            _reconcile(cluster, module)
    kmm_nodes.step(cluster)


def _finalize(cluster, module):
    for node in cluster.nodes():
        _assign(cluster, node, module, None)
    if not any(entry_of(nmc, "status", module) for nmc in cluster.all(NMC)):
        cluster.finalizer(module, FINALIZER, False)


def _reconcile(cluster, module):
    version = dig(module, "spec.moduleLoader.container.version")
    selected = [node for node in cluster.nodes() if has_labels(node, module["spec"]["selector"])]
    # Under a taint that the Module does not tolerate, a cordon included, a node loses its entry.
    targeted = [node for node in selected if tolerates(dig(module, "spec.tolerations", []), node)]
    mappings = {name(node): mapping for node in targeted if (mapping := _mapping(module, node))}
    existing = _images(cluster, module, {m["containerImage"]: m for m in mappings.values()})
    for node in cluster.nodes():
        mapping, wanted = mappings.get(name(node)), labels(node).get(version_label(module))
        entry = entry_of(cluster.get(NMC, name(node)), "spec", module)
        # A new version label unloads first, whether or not the new image exists.
        if mapping is None or (version and wanted != dig(entry, "version", wanted or "")):
            _assign(cluster, node, module, None)
        elif (not version or wanted == version) and mapping["containerImage"] in existing:
            _assign(cluster, node, module, _entry(cluster, module, mapping))
    if plugin := dig(module, "spec.devicePlugin"):
        pods = [container("kmm-device-plugin", plugin["container"]["image"])]
        ready = {ready_label(namespace(module), name(module)): ""}
        called = f"{name(module)}-device-plugin"
        cluster.ensure(daemon_set(module, called, namespace(module), pods, nodeSelector=ready))
    # These counts ignore the boot id.
    pairs = [[entry_of(c, side, module) for side in ("spec", "status")] for c in cluster.all(NMC)]
    counts = {
        "nodesMatchingSelectorNumber": len(selected),
        "desiredNumber": sum(bool(spec) for spec, _ in pairs),
        "availableNumber": sum(bool(a and b) and a["config"] == b["config"] for a, b in pairs),
    }
    cluster.set_status(module, moduleLoader=counts)


def _mapping(module, node):
    """The loader's settings for the node's kernel, or None if no mapping fits it."""
    loader, kernel = (
        module["spec"]["moduleLoader"]["container"],
        dig(node, "status.nodeInfo.kernelVersion"),
    )
    variables = {
        "KERNEL_FULL_VERSION": (kernel or "").replace("+", "_"),
        "KERNEL_VERSION": (kernel or "").replace("+", "_"),
        "MOD_NAME": name(module),
        "MOD_NAMESPACE": namespace(module),
    }
    for mapping in loader["kernelMappings"] if kernel else []:
        if mapping.get("literal") == kernel or re.search(mapping.get("regexp", "(?!)"), kernel):
            image = mapping.get("containerImage") or loader["containerImage"]
            image = re.sub(r"\$\{?(\w+)\}?", lambda found: variables.get(found[1], ""), image)
            return loader | mapping | {"containerImage": image, "kernelVersion": kernel}
    return None


def _images(cluster, module, mappings):
    """Finds or builds each image, and returns those that exist. KMM never looks at one twice."""
    head = (name(module), namespace(module))
    specs = {
        image: {"image": image, "kernelVersion": mapping["kernelVersion"]}
        | {key: mapping[key] for key in ("build", "sign") if key in mapping}
        for image, mapping in sorted(mappings.items())
    }
    config = new("ModuleImagesConfig", *head, owner=module, spec={"images": list(specs.values())})
    config = cluster.ensure(config)
    states = {item["image"]: item["status"] for item in dig(config, "status.imagesStates", [])}
    # It looks for an image with a pod that tolerates no taint. With nothing to build, that pod
    # keeps trying, and no state is written.
    can_look = any(tolerates([], node) for node in cluster.nodes())
    for image in specs.keys() - states.keys() if can_look else ():
        if builds.exists(cluster, image):
            states[image] = "Exists"
        elif specs[image].keys() & {"build", "sign"}:
            states[image] = "NeedsBuilding"
    cluster.own(config, "Pod", [_pull_pod(config, image) for image in specs if image not in states])
    # It signs an image that it built unsigned, and never signs one again.
    built = dig(cluster.get(SIGNING, *head), "spec.images", [])
    unsigned = {order["image"] for order in built if "sign" not in order}
    wanted = [
        spec
        for image, spec in specs.items()
        if states.get(image) == "NeedsBuilding" or ("sign" in spec and image in unsigned)
    ]
    states |= {i: state for i, state in _build(cluster, config, wanted).items() if i in specs}
    cluster.set_status(config, imagesStates=[{"image": i, "status": s} for i, s in states.items()])
    return {image for image, state in states.items() if state == "Exists"}


def _pull_pod(config, image):
    marks = {f"{PREFIX}image-owner": name(config), f"{PREFIX}pull-pod-type": "until-success"}
    spec = {"restartPolicy": "Never", "containers": [container("puller", image)]}
    called = f"{name(config)}-pull-pod-{digest(image, 5)}"
    return new("Pod", called, namespace(config), labels=marks, owner=config, spec=spec)


def _build(cluster, config, wanted):
    """Returns the state of every image that was ever built for the Module.

    KMM keeps one Build for a kernel. Its failure lands on all images of that kernel, and stays.
    """
    head = (name(config), namespace(config))
    signing = cluster.get(SIGNING, *head)
    if not (signing or wanted):
        return {}
    specs = {spec["image"]: spec for spec in dig(signing, "spec.images", [])}
    changed = [s["image"] for s in wanted if dig(specs.get(s["image"]), "sign") != s.get("sign")]
    specs |= {
        s["image"]: s | {"action": "BuildImage" if "build" in s else "SignImage"} for s in wanted
    }
    signing = cluster.ensure(new(SIGNING, *head, owner=config, spec={"images": [*specs.values()]}))
    results = {item["image"]: item["status"] for item in dig(signing, "status.images", [])}
    for image in [image for image in specs if image not in results or image in changed]:
        works = _run_build(cluster, namespace(config), specs[image])
        if works is not None:
            alike = [i for i in specs if specs[i]["kernelVersion"] == specs[image]["kernelVersion"]]
            results |= dict.fromkeys(alike, "Success" if works else "Failure")
    reported = [{"image": i, "action": specs[i]["action"], "status": s} for i, s in results.items()]
    cluster.set_status(signing, images=reported)
    return {image: STATES[results.get(image)] for image in specs}


def _run_build(cluster, space, spec):
    source = cluster.get("ConfigMap", dig(spec, "build.dockerfileConfigMap.name"), space)
    if "build" in spec and not dig(source, "data.dockerfile"):
        return False
    secrets = filter(None, (dig(spec, f"sign.{key}.name") for key in ("keySecret", "certSecret")))
    return builds.build(cluster, spec["image"], [spec, dig(source, "data")], secrets, space)


def _entry(cluster, module, mapping):
    config = {key: mapping[key] for key in ("containerImage", "kernelVersion")} | {
        "modprobe": {"dirName": "/opt"} | mapping["modprobe"],
        "imagePullPolicy": mapping.get("imagePullPolicy") or "IfNotPresent",
        "insecurePull": False,
    }
    if "inTreeModulesToRemove" in mapping:
        config["inTreeModulesToRemove"] = mapping["inTreeModulesToRemove"]
    is_at_home = namespace(module) == olm.running(cluster, "kernel-module-management")
    fallback = "kmm-operator-module-loader" if is_at_home else "default"
    entry = {
        "name": name(module),
        "namespace": namespace(module),
        "serviceAccountName": dig(module, "spec.moduleLoader.serviceAccountName", fallback),
        "tolerations": dig(module, "spec.tolerations"),
        "version": mapping.get("version"),
        "config": config,
    }
    return {key: value for key, value in entry.items() if value}


def _assign(cluster, node, module, entry):
    nmc = cluster.get(NMC, name(node))
    if nmc is None and entry:
        nmc = cluster.ensure(new(NMC, name(node), owner=node, spec={}))
    if nmc and entry_of(nmc, "spec", module) != entry:
        others = [e for e in dig(nmc, "spec.modules", []) if e is not entry_of(nmc, "spec", module)]
        cluster.patch(nmc, {"spec": {"modules": [*others, entry] if entry else others}})
