"""Every scenario. The test suite runs each at size 1."""

from benchmarks.chaos import outages, overloads

# Each with the size that `make chaos` runs it at.
SCENARIOS = {
    outages.kills: 17,
    outages.paused_worker: 3,
    outages.sigterm: 3,
    outages.lost_state: 4,
    outages.failover: 3,
    overloads.poison: 2,
    overloads.bad_deploy: 3,
    overloads.maxmemory: 3,
    overloads.over_the_limit: 3,
    overloads.flood: 3,
    overloads.bombs: 3,
}
