"""Whether the pod of an operator's DaemonSet is on a node, current and working."""
