"""Git repositories: their addresses and credentials, and fetching, reading and pushing commits."""
