"""Reads and writes YAML as kubectl and Kustomize mean it."""
