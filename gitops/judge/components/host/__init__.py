"""The links of the node itself: its state, its health and what it has booted."""
