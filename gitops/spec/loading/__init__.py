"""From files to a validated spec, and the spec's own reference."""
