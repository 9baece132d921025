"""The rules for the NVIDIA GPU operator."""
