"""A Ray cluster of several nodes on loopback, steered through standard input.

It prints its address. Then each line, `add CPUS GPUS` or `remove INDEX`, is answered with `done`.
"""

import os
import sys
from unittest import mock

# Set by whoever starts this, who needs the same to attach.
assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0" == os.environ["RAY_USAGE_STATS_ENABLED"]

from ray.cluster_utils import Cluster  # noqa: E402

small = {"object_store_memory": 80 << 20}
with mock.patch("ray._private.services.start_api_server", return_value=(None, None)):
    head = {"num_cpus": 0, "include_dashboard": False, **small}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        print(cluster.address, flush=True)
        nodes = []
        for line in sys.stdin:
            command, *numbers = line.split()
            if command == "add":
                nodes.append(cluster.add_node(num_cpus=int(numbers[0]), num_gpus=int(numbers[1]), **small))
            else:
                cluster.remove_node(nodes[int(numbers[0])], allow_graceful=False)
            print("done", flush=True)
    finally:
        cluster.shutdown()
