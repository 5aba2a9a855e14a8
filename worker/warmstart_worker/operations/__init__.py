"""What operators ask of a namespace, apart from how the command line or the dashboard shows it."""
