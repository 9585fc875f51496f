"""One of four ranks, of which rank 2 has a fault. scripts/flight-recorder-dumps runs it."""
import os
import pickle
import sys
import time

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

fault, rank, store = sys.argv[1], int(sys.argv[2]), sys.argv[3]
dist.init_process_group("gloo", init_method="file://" + store, rank=rank, world_size=4)
pair = [dist.new_group([0, 1]), dist.new_group([2, 3])][rank // 2] if fault == "two-groups" else None
values = torch.ones(1024)
for _ in range(9):
    dist.all_reduce(values)
    if pair:
        dist.all_reduce(values, group=pair)
time.sleep(1)


def dump():
    """The frames name this machine's directories, which are cut. JSON has no frames."""
    records = pickle.loads(c10d._dump_fr_trace())
    for entry in records["entries"]:
        for frame in entry["frames"]:
            frame["filename"] = frame["filename"].replace(sys.prefix, "/opt/conda").replace(os.getcwd(), "/app")
    with open(f"{fault}/comm_lib_trace_rank_{rank}", "wb") as file:
        pickle.dump(records, file, protocol=2 + rank)
    if fault == "never-joins":
        os.makedirs("json", exist_ok=True)
        with open(f"json/rank_{rank}.json", "wb") as file:
            file.write(c10d._dump_fr_trace_json())


# The ranks that wait come last, so that each has its dump before Gloo can end it.
time.sleep(0 if rank == 2 else 1)
if fault == "healthy":
    pass
elif rank != 2:
    dist.all_reduce(values, group=pair if rank == 3 else None, async_op=True)
elif fault == "other-collective":
    dist.broadcast(values, 0, async_op=True)
elif fault == "other-size":
    dist.all_reduce(torch.ones(1000), async_op=True)
elif fault == "other-type":
    dist.all_reduce(values.int(), async_op=True)
dump()
time.sleep(4)
os._exit(0)
