import asyncio
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import MagicMock

import httpx
import pytest

import textverdict as tv
from textverdict.server.app import create_app

INPUTS = [
    "the screen is superb but the battery is awful",
    {"text": "the bed is poor", "aspects": ["bed"]},
    "",
    None,
]


@pytest.fixture
def model(span_model):
    return tv.load(span_model, threads=1)


def talk(app, conversation):
    async def run():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://127.0.0.1"
        ) as client:
            return await conversation(client)

    # Playwright keeps an event loop running in the main thread.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, run()).result(60)


@contextmanager
def serving(folder, *flags, **environment):
    command = [sys.executable, "-m", "textverdict", "serve", folder, "--port", "0", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield process, int(re.search(r"http://127\.0\.0\.1:(\d+)/", process.stderr.readline())[1])
        finally:
            process.kill()


def test_concurrent_requests_share_passes_and_get_their_own_answers(model, monkeypatch):
    questions = [INPUTS[number % 4 :] for number in range(24)]
    expected = [[p.as_json("aspect") for p in model.predict(inputs)] for inputs in questions]
    calls, predict = [], model.predict
    monkeypatch.setattr(model, "predict", lambda items, explain: calls.append(items) or predict(items))

    async def all_at_once(client):
        answers = await asyncio.gather(
            *(client.post("/predict", json={"inputs": inputs}) for inputs in questions)
        )
        return [answer.json()["predictions"] for answer in answers], (await client.get("/metrics")).text

    answers, metrics = talk(create_app(model), all_at_once)
    assert answers == expected
    assert len(calls) < len(questions)
    assert 'textverdict_requests_total{route="/predict",status="200"} 24.0' in metrics


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"{", 400, "Invalid JSON"),
        (b"\xff\xfe", 400, "Invalid JSON"),
        (b"[" * 100_000, 400, "Invalid JSON"),
        (b'{"input": ["a"]}', 422, "input"),
        (b'{"inputs": "a"}', 422, "inputs: Input should be a valid array"),
        (b'{"inputs": ["a", 5]}', 422, "inputs.1"),
        (b'{"inputs": ["a", {"text": "a bed", "aspects": ["soup"]}]}', 422, "inputs.1: The term 'soup'"),
        (b'{"inputs": [{"text": "a", "aspects": [{"start": 0, "end": 9}]}]}', 422, "select no words"),
        (json.dumps({"inputs": ["a"] * 1001}), 422, "at most 1000"),
        (json.dumps({"inputs": [{"text": "a " * 101, "aspects": ["a"]}]}), 422, "over 100 times"),
        (json.dumps({"inputs": ["a" * 5_000_000]}), 413, "in parts"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_one_message(model, body, status, message):
    answer = talk(create_app(model), lambda client: client.post("/predict", content=body))
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_half_an_emoji_a_byte_order_mark_and_head_are_answered(model):
    body = rb'{"inputs": [{"text": "\ud83d the bed is poor", "aspects": ["bed"]}, "\ude00"]}'

    async def ask(client):
        return await client.post("/predict", content=b"\xef\xbb\xbf" + body), await client.head("/health")

    answer, health = talk(create_app(model), ask)
    first, _ = answer.json()["predictions"]
    assert [(aspect["term"], aspect["start"]) for aspect in first["aspects"]] == [("bed", 6)]
    assert (health.status_code, health.content) == (200, b"")


def test_a_token_guards_all_but_health_and_the_page(model):
    async def statuses(client):
        return [
            [
                (await client.request(method, path, json={"inputs": []}, headers=headers)).status_code
                for method, path in routes
            ]
            for headers in ({}, {"Authorization": b"Bearer wr\xf6ng"}, {"Authorization": "Bearer secret"})
        ]

    routes = [("POST", "/predict"), ("GET", "/model"), ("GET", "/metrics"), ("GET", "/health"), ("GET", "/")]
    assert talk(create_app(model, token="secret"), statuses) == [[401, 401, 401, 200, 200]] * 2 + [[200] * 5]


def test_overload_gets_503_while_health_answers(model, monkeypatch):
    busy, release, predict = threading.Event(), threading.Event(), model.predict
    monkeypatch.setattr(
        model, "predict", lambda items, explain: (busy.set(), release.wait(30), predict(items))[-1]
    )

    async def overload(client):
        question = {"inputs": ["the bed is poor"] * 3}
        first = asyncio.create_task(client.post("/predict", json=question))
        await asyncio.to_thread(busy.wait, 30)
        refused, health = await client.post("/predict", json=question), await client.get("/health")
        release.set()
        return refused, health, await first, await client.post("/predict", json=question)

    answers = talk(create_app(model, most_waiting=4), overload)
    assert [answer.status_code for answer in answers] == [503, 200, 200, 200]
    assert answers[0].headers["Retry-After"] == "1"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_finishes_what_is_in_flight(span_model):
    with serving(span_model) as (process, port):
        body = json.dumps({"inputs": ["the bed is poor"] * 500}).encode()
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/predict", body[:9], {"Content-Length": str(len(body))})
        assert httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).json() == {"status": "ok"}
        process.send_signal(signal.SIGTERM)
        connection.send(body[9:])
        assert len(json.load(connection.getresponse())["predictions"]) == 500
        assert process.wait(30) == 0


@pytest.mark.parametrize(
    ("host", "token", "warned"), [("0.0.0.0", "", True), ("0.0.0.0", "t", False), ("127.0.0.1", "", False)]
)
def test_a_wide_bind_without_a_token_is_warned_of(run, span_model, monkeypatch, host, token, warned):
    listener = MagicMock()
    listener.__enter__().getsockname.return_value = (host, 8000)
    monkeypatch.setattr("textverdict.server.running._listen", lambda *_: listener)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("TEXTVERDICT_TOKEN", token)
    assert ("Set TEXTVERDICT_TOKEN" in run("serve", span_model, "--host", host)[2]) == warned


def test_the_page_tries_the_model(browser, span_model):
    with serving(span_model, TEXTVERDICT_TOKEN="secret") as (_, port):
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        page.fill("#token", "secret")
        page.fill("#text", "the screen is superb but the battery is awful")
        page.click("button")
        assert page.locator("h2").first.inner_text().startswith("screen: good")
        assert page.locator("h2").last.inner_text().startswith("battery: bad")
