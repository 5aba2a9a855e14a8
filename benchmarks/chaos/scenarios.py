"""Every scenario. The test suite runs the quick ones at size 1."""

from benchmarks.chaos import distances, outages, overloads, proxies

# Each with the size that `make chaos` runs it at.
QUICK = {
    outages.kills: 17,
    outages.paused_worker: 3,
    outages.sigterm: 3,
    outages.lost_state: 4,
    outages.failover: 3,
    distances.moved_address: 3,
    overloads.poison: 2,
    overloads.bad_deploy: 3,
    overloads.maxmemory: 3,
    overloads.over_the_limit: 3,
    overloads.flood: 3,
    overloads.bombs: 3,
}
SCENARIOS = QUICK | {
    distances.slow_link: 3,
    distances.archive_kills: 3,
    distances.cold_kills: 3,
    proxies.size_limit: 3,
    proxies.typescript_client: 3,
}
