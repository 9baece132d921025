"""Builds kustomizations: directly where they only list resources, and else with Kustomize."""
