"""A real scheduler and two workers on loopback, each in a folder of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import toy

import textverdict as tv
from textverdict.experiment.cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    def start(*arguments):
        folder = tmp_path_factory.mktemp("node")
        command = [
            sys.executable,
            "-m",
            "dask",
            *map(str, arguments),
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    from distributed import Client

    file = tmp_path_factory.mktemp("scheduler") / "address.json"
    processes = [start("scheduler", "--port", 0, "--scheduler-file", file)]
    processes += [start("worker", "--scheduler-file", file, "--nthreads", 1, "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def scores(comparison):
    return [(result.name, result.replay, result.validation, result.test) for result in comparison.models]


def test_a_search_and_predictions_are_as_on_one_machine(cluster, run):
    address = cluster[0].scheduler.address
    command = [
        "train",
        "data.csv",
        "--model",
        "logistic",
        "--tune",
        6,
        "--folds",
        2,
        "--threads",
        1,
        "--json",
    ]
    here, there = (
        json.loads(run(*command, *more)[1]) for more in ([], ["--cluster", address, "--out", "there"])
    )
    assert [(fold["replay"], fold["test"]) for fold in there["folds"]] == [
        (fold["replay"], fold["test"]) for fold in here["folds"]
    ]

    toy.write_csv(
        Path("many.csv"),
        [(text, n) for n, text in enumerate(toy.dataset("text").texts * 500)],
        ("text", "id"),
    )
    assert (
        run("predict", "there", "many.csv", "--json", "--cluster", address)[:2]
        == run("predict", "there", "many.csv", "--json")[:2]
    )


def test_scores_are_as_on_one_machine_though_a_worker_is_killed(cluster, tiny_encoder, tmp_path, monkeypatch):
    client, workers = cluster
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_encoder, "only-here")
    data, models = (
        toy.dataset("text", toy.FRAMES),
        ["logistic", toy.quick_spec("bert", "only-here", epochs=3), "stack"],
    )

    def kill_the_worker_in_mid_fit(*arguments):
        future = submit(*arguments)
        if not killed and getattr(arguments[1].args[0], "name", "") == "bert":
            while not (
                busy := [worker for worker, tasks in client.processing().items() if future.key in tasks]
            ):
                assert not future.done()
            killed.append(next(worker for worker in workers if worker.pid == pids[busy[0]]))
            killed[0].kill()
        return future

    pids, killed, submit = client.run(os.getpid), [], Cluster._submit
    monkeypatch.setattr(Cluster, "_submit", kill_the_worker_in_mid_fit)
    here = tv.compare(data, models, folds=3, budget="none", threads=1)
    there = tv.compare(data, models, folds=3, budget="none", threads=1, cluster=client.scheduler.address)
    assert killed[0].wait(5) != 0
    assert scores(there) == scores(here)


def test_a_local_cluster_starts_by_itself():
    data = toy.contrasts(90)
    here, there = (
        tv.compare(data, "aspect-tfidf", folds=3, threads=1, cluster=cluster) for cluster in (None, "local")
    )
    assert scores(there) == scores(here)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "textverdict.experiment.cluster", raising=False)
    status, _, err = run("compare", "data.csv", "--cluster", "local")
    assert (status, '".[cluster]"' in err) == (2, True)
