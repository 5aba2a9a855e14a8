"""What a shell command runs."""
