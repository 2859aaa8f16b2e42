"""A real Ray cluster of two nodes with a core each, on loopback, until its input ends."""

import os
import sys

# Ray would otherwise ask the system for its route to the internet, and listen on that address.
ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "disabled",
}
QUICK_TO_MISS_A_NODE = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}

if __name__ == "__main__":
    os.environ |= ENVIRONMENT
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even with the dashboard and usage statistics off, its process asks clouds' metadata services.
    Node.start_api_server = lambda *arguments, **options: None
    cluster = Cluster(enable_token_auth=False)
    plain = {"num_cpus": 1, "include_log_monitor": False, "object_store_memory": 80 << 20}
    cluster.add_node(
        include_dashboard=False, no_monitor=True, _system_config=QUICK_TO_MISS_A_NODE, **plain
    )
    second = cluster.add_node(**plain)
    print(cluster.address, second.all_processes["raylet"][0].process.pid, flush=True)
    sys.stdin.read()
    cluster.shutdown()
