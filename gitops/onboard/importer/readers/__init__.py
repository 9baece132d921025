"""Each module reads the manifests of one component back into fields of a spec.

The GPU vendors' readers are in `onboard/vendors/`, since `init` uses them too.
"""
