"""The dashboard, the HTTP API, metrics and health checks, all served by `warmstart serve`."""
