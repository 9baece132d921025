"""The links that each part of the GPU stack adds to a node's chain."""
