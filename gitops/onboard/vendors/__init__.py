"""What `init` and `import` know of each GPU vendor."""
