"""Whether a network's addresses fit its range."""

from collections.abc import Iterator, Sequence
from ipaddress import ip_address, ip_network
from typing import NamedTuple


class AddressFault(NamedTuple):
    #: `range`, `perNodeBlockSize`, `gateway`, or `exclude` with an index.
    place: tuple[str | int, ...]
    message: str


def address_faults(
    subnet_text: str, gateway_text: str = "", excluded: Sequence[str] = (), block_size: int = 0
) -> Iterator[AddressFault]:
    """Raises ValueError for text that is no address or range."""
    subnet = ip_network(subnet_text, strict=False)
    if subnet.num_addresses < 4:
        yield AddressFault(("range",), "has no addresses for pods")
    elif block_size > subnet.num_addresses - 2:
        yield AddressFault(("perNodeBlockSize",), f"is more than {subnet} holds")
    if gateway_text:
        gateway = ip_address(gateway_text)
        reserved = (subnet[0], subnet[-1]) if subnet.version == 4 else (subnet[0],)
        if gateway not in subnet or gateway in reserved:
            yield AddressFault(("gateway",), f"{gateway} is no host address in {subnet}")
    for index, part in enumerate(ip_network(text, strict=False) for text in excluded):
        if part[0] not in subnet or part[-1] not in subnet:
            yield AddressFault(("exclude", index), f"{part} is not within {subnet}")
