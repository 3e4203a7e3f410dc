"""GPUs, Windows, macOS and Dask's failures, which these tests imitate with mocks."""

import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import spawn
from threading import Barrier
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

import pytest
import threadpoolctl
import torch
import toy

import textverdict as tv
from textverdict.errors import UnavailableError
from textverdict.experiment import cluster
from textverdict.models.neural.machine import Machine
from textverdict.runtime.hardware import Hardware

GB = 10**9


@pytest.fixture
def gpus(monkeypatch):
    """Install GPUs of these compute capabilities, and a torch that was built for these architectures."""

    def install(*capabilities, built=("sm_75", "sm_80", "sm_86", "sm_100")):
        for name, function in {
            "is_available": lambda: True,
            "device_count": lambda: len(capabilities),
            "get_arch_list": lambda: list(built),
            "get_device_name": lambda index: f"Card {index}",
            "get_device_capability": lambda device: capabilities[
                device if isinstance(device, int) else device.index
            ],
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)

    return install


@pytest.mark.parametrize(
    ("capabilities", "built", "chosen"),
    [
        ([(6, 1)], ["sm_75", "compute_90"], "cpu"),
        ([(7, 0)], ["sm_75"], "cpu"),
        ([(12, 0)], ["sm_90", "sm_100"], "cpu"),
        ([(12, 0)], ["sm_90", "compute_90"], "cuda:0"),
        ([(8, 9)], ["sm_86"], "cuda:0"),
        ([(6, 1), (10, 0)], ["sm_100"], "cuda:1"),
        ([(9, 0)], ["gfx90a"], "cuda:0"),
    ],
)
def test_auto_takes_only_a_gpu_that_torch_has_kernels_for(gpus, capabilities, built, chosen):
    gpus(*capabilities, built=built)
    assert str(Machine.of(Hardware(1)).device) == chosen


def test_a_named_gpu_that_cannot_be_used_is_refused(gpus):
    gpus((8, 6), (6, 1))
    with pytest.raises(tv.InputError, match="no kernels for the Card 1"):
        Machine.of(Hardware(1, "cuda:1"))
    with pytest.raises(tv.InputError, match="no such GPU"):
        Machine.of(Hardware(1, "cuda:2"))


def test_torchs_cache_counts_as_free_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (1 * GB, 8 * GB))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 6 * GB)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 2 * GB)
    assert Machine(torch.device("cuda:0"), False, 1).free_memory() == 5 * GB


def test_windows_leaves_a_text_as_typed(run, monkeypatch):
    import typer.core

    tv.train("data.csv", "naive-bayes", folds=1, out="model")
    monkeypatch.setenv("PRICE", "expanded")
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(typer.core.os) | {"name": "nt"}))
    _, out, _ = run("predict", "model", "--input", "$PRICE", "--input", "*")
    assert [line.split("\t")[1] for line in out.splitlines()] == ["$PRICE", "*"]


@pytest.mark.parametrize(
    "error", [OSError("[WinError 126] Error loading c10.dll"), ImportError("DLL load failed")]
)
def test_a_contender_whose_library_cannot_load_is_skipped(monkeypatch, error):
    import_module = tv.lazy.import_module

    def failing(name):
        if ".neural." in name:
            raise error
        return import_module(name)

    monkeypatch.setattr("textverdict.lazy.import_module", failing)
    comparison = tv.compare(toy.dataset("text", toy.FRAMES), folds=1)
    networks = [result for result in comparison.models if result.family == "transformer"]
    assert {(result.status, str(error) in result.reason) for result in networks} == {("skipped", True)}


def test_on_macos_beside_torch_lightgbm_loads_a_model_on_one_thread(tmp_path, monkeypatch):
    import lightgbm

    tv.train(toy.dataset("text"), "boosting,rounds=2", folds=1, out=tmp_path)
    threads, booster = set(), lightgbm.Booster

    def loading(**arguments):
        threads.update(
            pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"
        )
        return booster(**arguments)

    monkeypatch.setattr(lightgbm, "Booster", loading)
    monkeypatch.setattr(
        "textverdict.runtime.trees.sys", SimpleNamespace(platform="darwin", modules=sys.modules)
    )
    with threadpoolctl.threadpool_limits(4, "openmp"):
        tv.load(tmp_path, threads=4)
    assert threads == {1}


def fake_cluster(address="tcp://scheduler", *, status="running", limit=None, missing=()):
    names = ("worker-a", "worker-b")
    client = MagicMock()
    client.nthreads.return_value = dict.fromkeys(names, 1)
    client.scheduler_info.return_value = {"workers": {name: {"status": status} for name in names}}
    client.run.side_effect = lambda function: {
        name: cluster._Worker(name, limit, 16 * GB, list(missing))
        if function is cluster._describe_worker
        else function()
        for name in names
    }
    return cluster.Cluster(client, address, 1), client


def test_a_paused_worker_is_waited_for_and_an_absent_one_ends_the_run(monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0)
    paused, client = fake_cluster(status="paused")
    future = MagicMock(**{"done.side_effect": [False, False, True, False], "result.return_value": "trained"})
    assert paused._result(future) == "trained"
    assert caplog.text.count("paused the workers") == 1
    client.nthreads.return_value = {}
    with pytest.raises(ConnectionError, match="--nthreads 1 --memory-limit 0"):
        paused._result(future)


@pytest.mark.parametrize(("limit", "warned"), [(2 * GB, True), (12 * GB, False), (None, False)])
def test_a_worker_with_a_small_share_of_its_memory_is_named(caplog, limit, warned):
    fake_cluster(limit=limit)
    assert ("worker-a may use only 2.0 of its machine's 16.0 GB" in caplog.text) == warned
    assert ("may use only" in caplog.text) == warned


def test_a_network_is_not_sent_to_workers_without_the_extra(tmp_path):
    lacking, client = fake_cluster(missing=["torch"])
    with pytest.raises(UnavailableError, match="bert needs torch, which the worker at worker-a lacks"):
        lacking.fit(cluster.Spec("bert"), MagicMock(), MagicMock(), tmp_path)
    client.submit.assert_not_called()


def test_local_fits_take_a_gpu_each_and_wait_for_a_free_one(gpus):
    gpus((8, 6), (8, 6))
    (local, _), busy, together = fake_cluster("local"), set(), Barrier(2)

    def fit(_):
        with local._reserved_device(Hardware(1)) as hardware:
            assert hardware.device not in busy
            busy.add(hardware.device)
            together.wait(10)
            busy.remove(hardware.device)
            return hardware.device

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(fit, range(4))) == ["cuda:0", "cuda:0", "cuda:1", "cuda:1"]
    with fake_cluster()[0]._reserved_device(Hardware(1)) as remote:
        assert remote.device == "auto"


def test_local_workers_do_not_run_the_users_script_again(tmp_path, monkeypatch):
    script = ModuleType("__main__")
    script.__file__ = str(tmp_path / "unguarded.py")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for name in ("distributed.LocalCluster", "distributed.Client", "textverdict.experiment.cluster.Cluster"):
        monkeypatch.setattr(name, MagicMock())
    with cluster.connect("local", 1):
        assert "init_main_from_path" not in spawn.get_preparation_data("worker")
    assert spawn.get_preparation_data("worker")["init_main_from_path"] == script.__file__
