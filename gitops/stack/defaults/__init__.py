"""What an absent field means: the defaults of each kind's CRD, and those of its operator.

A table holds only what is so in every release of the catalogue. A default that has changed, such
as that of NVIDIA's `cdi.enabled`, is worth stating.
"""
