"""The nodes that a change is tried on, real or inferred from the manifests."""
