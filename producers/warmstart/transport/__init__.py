"""Gets bytes to and from the server within a deadline, and keeps what could not be sent."""
