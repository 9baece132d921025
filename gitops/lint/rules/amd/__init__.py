"""The rules for the AMD GPU operator."""

from gitops.lint.rules.amd import device_configs, related

__all__ = ["device_configs", "related"]
