"""What each part of the GPU stack does to a node when its manifests change."""
