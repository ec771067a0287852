"""Loads `worldflow serve` on loopback, and checks every reply against the command's. It exits with 1 on any fault.

    python scripts/serve_check.py target/release/worldflow --view a.jpg b.jpg ... [--clients 8] [--seconds 300]

Clients take turns at chats, streamed chats and tables, and now and then send a bad request or hang up. Then ten times
the queue's limit ask at once. With more than 16 views, the server cannot keep what it has made of them all. Memory is
read from Linux's /proc.
"""

import argparse
import base64
import http.client
import itertools
import json
import random
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

QUESTIONS = ["How many mugs are on the table?", "Is there a bottle?", "What is on the table?"]
CHAT = "/v1/chat/completions"


class Client:
    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)

    def send(self, method: str, path: str, fields: object = None) -> tuple[int, Any]:
        self.connection.request(method, path, json.dumps(fields or {}))
        response = self.connection.getresponse()
        text = response.read().decode()
        if text.startswith("data: "):
            text = text.split("\n\n")[-3].removeprefix("data: ")
        return response.status, json.loads(text or "{}")

    def ask(self, kind: str, url: str, question: str) -> Any:
        if kind != "table":
            return self.send("POST", CHAT, chat(url, question) | {"stream": kind == "stream"})[1].get("worldflow")
        table = f"/tables/{self.send('POST', '/tables')[1]['id']}"
        self.send("POST", f"{table}/views", {"image": url})
        answer = self.send("POST", f"{table}/questions", {"question": question})[1]
        self.send("DELETE", table)
        return answer


def chat(url: str, question: str) -> dict[str, Any]:
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
    return {"messages": [{"role": "user", "content": content}]}


def keep_asking(port: int, cases: list[tuple[str, str, Any]], seed: int, end: float) -> Counter[str]:
    draws, client, tally = random.Random(seed), Client(port), Counter[str]()
    while time.monotonic() < end:
        (url, question, expected), kind = draws.choice(cases), draws.choice(["chat", "stream", "table"])
        tally["right" if client.ask(kind, url, question) == expected else "WRONG"] += 1
        if draws.random() < 0.1:
            tally["bad and refused" if client.send("POST", CHAT, chat(url[:99], question))[0] == 400 else "WRONG"] += 1
            client.connection.request("POST", CHAT, json.dumps(chat(url, question)))
            client.connection.close()
            tally["hung up"] += 1
    return tally


def flood(port: int, cases: list[tuple[str, str, Any]]) -> Counter[str]:
    def ask(case: tuple[str, str, Any]) -> str:
        status, reply = Client(port).send("POST", CHAT, chat(*case[:2]))
        return "refused" if status == 429 else "right" if reply.get("worldflow") == case[2] else "WRONG"

    count = 10 * Client(port).send("GET", "/limits")[1]["max_queue"]
    with ThreadPoolExecutor(count) as pool:
        return Counter(pool.map(ask, itertools.islice(itertools.cycle(cases), count)))


def gigabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--view", type=Path, nargs="+", required=True)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=300)
    arguments = parser.parse_args()

    pairs = list(itertools.product(arguments.view, QUESTIONS))
    rows = "".join(json.dumps({"images": [str(view)], "question": question}) + "\n" for view, question in pairs)
    lines = subprocess.check_output([arguments.binary, "infer", "--batch", "-"], input=rows, text=True).splitlines()
    answers = [{name: value for name, value in json.loads(line).items() if name != "id"} for line in lines]
    urls = {view: f"data:;base64,{base64.b64encode(view.read_bytes()).decode()}" for view in arguments.view}
    cases = [(urls[view], question, answer) for (view, question), answer in zip(pairs, answers, strict=True)]

    server = subprocess.Popen([arguments.binary, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE)
    try:
        assert server.stdout
        port, end, memory = json.loads(server.stdout.readline())["port"], time.monotonic() + arguments.seconds, []
        with ThreadPoolExecutor(arguments.clients) as pool:
            clients = [pool.submit(keep_asking, port, cases, seed, end) for seed in range(arguments.clients)]
            for _ in range(10):
                time.sleep(arguments.seconds / 10)
                memory.append(f"{gigabytes(server.pid):.2f}")
        steady, flooded = sum((client.result() for client in clients), Counter[str]()), flood(port, cases)
    finally:
        server.terminate()
    print(f"{arguments.clients} clients: {dict(steady)}\nmemory, GB: {' '.join(memory)}\nall at once: {dict(flooded)}")
    sys.exit(1 if server.wait() or steady["WRONG"] or flooded["WRONG"] or not flooded["refused"] else 0)


if __name__ == "__main__":
    main()
