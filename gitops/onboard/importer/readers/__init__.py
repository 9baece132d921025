"""Each module reads one component's manifests back into fields of a spec.

A reader only guesses. A wrong guess makes a larger patch and never a different object, so none
of them refuses anything.
"""
