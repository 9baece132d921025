"""The real NVIDIA, AMD and KMM operators in place of their stand-ins: `make test-real`."""
