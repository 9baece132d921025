"""The Kubelet and HugePages links.

A KubeletConfig says Success once its MachineConfig is written, long before a node has booted it.
"""

from gitops.catalog import openshift
from gitops.contracts.reasons import host as reasons
from gitops.judge import timestamps
from gitops.judge.applied import not_reconciled, rejected, unapplied
from gitops.judge.chain import Link
from gitops.judge.components.host import pools
from gitops.judge.components.host.machine_configs import held_up
from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.judge.results import LinkResult, found, proved
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, mapping
from gitops.kube.objects import annotation, is_observed, key_of, labels_of, name_of, uid_of
from gitops.kube.units import parse_quantity
from gitops.stack import huge_pages, kubelet
from gitops.stack.machine_configs import HostConfig, host_config, in_merge_order


def _kubelet_configs(context: Context, pool: str) -> list[Obj]:
    """Git's, that choose a pool. One that names it by a label that it lacks is meant for it too."""
    if not (configs := context.desired.of(kinds.KUBELET_CONFIG)):
        return []
    manifests = [pools.live_pool(context, pool), *context.desired.of(kinds.MACHINE_CONFIG_POOL)]
    labels = kubelet.pool_labels(pool, filter(None, manifests))
    named = labels | {openshift.POOL_LABEL_PREFIX + pool: ""}
    return [c for c in configs if kubelet.chooses(c, labels) or kubelet.chooses(c, named)]


def _kubelet_file(config: HostConfig | None) -> str:
    file = config.files.get(openshift.KUBELET_FILE) if config else None
    return file.digest if file else ""


def _source_pool(context: Context, pool: str) -> str:
    """The pool whose KubeletConfigs count. A custom one with no such file inherits the worker's."""
    if pool in openshift.BUILT_IN_POOLS or context.once(_kubelet_configs, pool):
        return pool
    if not context.once(_kubelet_configs, openshift.WORKER_POOL):
        return pool
    configs = context.snapshot.known(kinds.MACHINE_CONFIG)
    own = (config for config in configs if labels_of(config).get(openshift.ROLE_LABEL) == pool)
    return pool if any(_kubelet_file(host_config(c)) for c in own) else openshift.WORKER_POOL


def _made_for(context: Context, manifest: Obj, pool: str) -> Obj | LinkResult:
    """The MachineConfig that holds a KubeletConfig as Git has it, or why there is none."""
    if problem := unapplied(context, manifest, "spec"):
        return problem
    live = context.live(manifest) or {}
    if not is_observed(live):
        return not_reconciled(live, "the operator has not seen this generation")
    if cause := kubelet.refusal(live):
        return rejected(live, cause)
    context.snapshot.require(kinds.MACHINE_CONFIG)
    for config in reversed(context.snapshot.owned(kinds.MACHINE_CONFIG, uid_of(live))):
        if labels_of(config).get(openshift.ROLE_LABEL) == pool:
            return config
    return not_reconciled(live, f"it has no MachineConfig for pool {pool}")


def _wanted_files(context: Context, pool: str) -> dict[str, str] | LinkResult:
    """The name of each of Git's KubeletConfigs of a pool, by the digest of the file it comes to."""
    files, source = {}, context.once(_source_pool, pool)
    for manifest in context.once(_kubelet_configs, source):
        made = _made_for(context, manifest, source)
        if isinstance(made, LinkResult):
            return made
        if digest := _kubelet_file(host_config(made)):
            files[digest] = str(key_of(manifest))
    return files


def _not_targeted(context: Context, pool: str) -> LinkResult | None:
    wanted, target = context.once(_wanted_files, pool), pools.target_of(context, pool)
    if isinstance(wanted, LinkResult):
        return wanted
    if not wanted or _kubelet_file(context.once(pools.rendered, target)) in wanted:
        return None
    ours = " and ".join(wanted.values())
    taken = context.once(pools.all_pools)[pool].takes(context.snapshot.known(kinds.MACHINE_CONFIG))
    writers = [config for config in in_merge_order(taken) if _kubelet_file(host_config(config))]
    if writers and _kubelet_file(host_config(writers[-1])) not in wanted:
        name, maker = name_of(writers[-1]), "/".join(filter(None, kubelet.maker_of(writers[-1])))
        message = f"MachineConfig {name}{maker and f', of {maker},'} overrides {ours}"
        return found(reasons.CONFIG_OVERRIDDEN, message, name=name)
    since = timestamps.latest(*map(timestamps.changed, writers))
    waiting = found(reasons.CONFIG_NOT_RENDERED, f"pool {pool} lacks {ours}", since, pool=pool)
    return pools.degradation(context, pool, "RenderDegraded") or waiting


def _check_kubelet(context: Context, node: JudgedNode, pool: str) -> LinkResult | None:
    expected = node.group.pool
    if expected and expected != pool and (missed := context.once(_kubelet_configs, expected)):
        message = f"is in pool {pool or '(none)'}, not {expected}, and misses {key_of(missed[0])}"
        return found(reasons.WRONG_POOL, message, pool=expected)
    if not (pool and context.once(_kubelet_configs, context.once(_source_pool, pool))):
        return None
    context.snapshot.require(kinds.MACHINE_CONFIG_POOL)
    wanted = context.once(_wanted_files, pool)
    if (problem := context.once(_not_targeted, pool)) or isinstance(wanted, LinkResult):
        return problem
    if not wanted:
        return None
    if (running := _kubelet_file(pools.running_config(context, node))) not in wanted:
        return held_up(context, node, pool, list(wanted.values()))
    context.cannot_see(reasons.BOOTED_STATE)
    return proved(f"its config holds {wanted[running]}")


def _profiles(context: Context, pool: str) -> list[Obj]:
    known = [context.once(pools.all_pools)[pool]]
    profiles = context.desired.of(kinds.PERFORMANCE_PROFILE)
    return [profile for profile in profiles if kubelet.profile_pools(profile, known)]


def _wanted_pages(context: Context, pool: str, config: str, usual_size: str) -> dict[int, int]:
    arguments = context.once(pools.wanted_by, pool).kernel_arguments
    pages = huge_pages.by_arguments(arguments, usual_size)
    if pages and (running := context.once(pools.rendered, config)):
        # A MachineConfig that Git does not hold may say what a count with no size is of.
        sizes = [a for a in running.kernel_arguments if a.startswith("default_hugepagesz=")]
        pages = huge_pages.by_arguments([*sizes, *arguments], usual_size)
    for profile in _profiles(context, pool):
        pages = huge_pages.by_profile(profile) | pages
    return pages


def _reserved(node: JudgedNode, size: int) -> int:
    resource = huge_pages.resource_name(size)
    quantity = parse_quantity(mapping(node.obj, "status", "capacity").get(resource, 0))
    if quantity is None:
        raise MalformedError(f"capacity {resource} is no quantity")
    return int(quantity) // size


def _check_huge_pages(context: Context, node: JudgedNode, pool: str) -> LinkResult | None:
    current = annotation(node.obj, openshift.CURRENT_CONFIG)
    usual_size = "512M" if node.info("kernelVersion").endswith("+64k") else "2M"
    wanted = context.once(_wanted_pages, pool, current, usual_size) if pool else {}
    if node_pool := context.stack.node_pool_of(node.group):
        wanted = huge_pages.by_arguments(node_pool.host.kernel_arguments, usual_size)
    counts = [
        (huge_pages.resource_name(size), _reserved(node, size), count)
        for size, count in sorted(wanted.items())
    ]
    wrong = [
        f"{name}: {has} pages, {count} expected" for name, has, count in counts if has != count
    ]
    if not wrong:
        return proved(", ".join(f"{n}: {has} pages" for n, has, _ in counts)) if counts else None
    profiles = _profiles(context, pool) if pool else []
    if problem := next(filter(None, (unapplied(context, p, "spec") for p in profiles)), None):
        return problem
    if profiles and pools.target_of(context, pool) != current:
        return held_up(context, node, pool, [f"the huge pages of {key_of(profiles[0])}"])
    since = timestamps.latest(*(timestamps.changed(context.peek(p)) for p in profiles))
    return found(reasons.HUGE_PAGES_WRONG, "; ".join(wrong), since)


def _in_its_pool(context: Context, node: JudgedNode) -> str:
    return next((pool.name for pool in pools.membership(context, node.labels)), "")


def links(context: Context, node: JudgedNode) -> list[Link]:
    """Neither explains a later link: a GPU works without them."""
    if not (
        context.stack.machine_configs
        or context.stack.node_pools
        or context.desired.of(kinds.KUBELET_CONFIG, kinds.PERFORMANCE_PROFILE)
    ):
        return []
    return [
        ("Kubelet", lambda: _check_kubelet(context, node, _in_its_pool(context, node))),
        ("HugePages", lambda: _check_huge_pages(context, node, _in_its_pool(context, node))),
    ]
