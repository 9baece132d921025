"""The views of each result. Each has a `formatted`, which picks the view that `-o` names."""
