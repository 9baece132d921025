"""Every reason code, in one module for each part of the stack."""

from gitops.contracts.reasons import (
    common,
    devices,
    dra,
    drift,
    drivers,
    host,
    networking,
    platform,
    pods,
    publishing,
    symptoms,
)
from gitops.contracts.reasons.registry import REASONS, Effect, Reason

__all__ = [
    "REASONS",
    "Effect",
    "Reason",
    "common",
    "devices",
    "dra",
    "drift",
    "drivers",
    "host",
    "networking",
    "platform",
    "pods",
    "publishing",
    "symptoms",
]
