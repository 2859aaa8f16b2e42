"""Ultralytics' multi-GPU launcher, with two CPU processes standing in for the GPUs."""

import os
import subprocess
import sys

import pytest

from gesturetrain.runs import read_run

CHILD = """
import sys
import gesturedata, gesturetrain.fitting, torch
from gesturetrain.loop import Loop

class OnTwoProcessors(Loop):
    def train(self):
        self.world_size, self.ddp = 2, "RANK" not in __import__("os").environ
        super().train()

    def _setup_ddp(self):
        torch.distributed.init_process_group("gloo")
        parallel = torch.nn.parallel.DistributedDataParallel
        start = parallel.__init__
        parallel.__init__ = lambda self, model, device_ids, **rest: start(self, model, **rest)

    def final_eval(self):
        torch.save(dict(self.detector.named_parameters()), f"rank{torch.distributed.get_rank()}.pt")
        super().final_eval()

gesturetrain.fitting.Loop = OnTwoProcessors
gesturedata.train(resume="run", workers=1)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_resume_a_run_and_stay_in_step(tmp_path, quick, interrupted):
    import torch

    interrupted("ghost", **{**quick, "epochs": 3}, time="1h", out=tmp_path / "run")
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "-c", CHILD]
    child = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    assert child.stderr.count("Epoch 3/3") == 1 and child.stdout == ""
    run = read_run(tmp_path / "run")
    assert (run.finished, run.epochs_done) == (True, 3)
    ranks = [torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2)]
    torch.testing.assert_close(*ranks, rtol=0, atol=0)
