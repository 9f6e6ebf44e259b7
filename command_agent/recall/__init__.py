"""From words to a stored command and its inputs."""
