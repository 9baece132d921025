"""What the containers of NVIDIA's, AMD's and KMM's operators do on a node.

They read only their pod, which a stand-in shapes as the real operator does.
"""

from tests.lab.operands import amd, dra, kmm, nvidia, nvidia_driver, nvidia_vgpu

__all__ = ["amd", "dra", "kmm", "nvidia", "nvidia_driver", "nvidia_vgpu"]
