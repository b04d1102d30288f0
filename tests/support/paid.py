"""A paid API: it limits what is in flight, counts tokens, and keeps its own bill."""

import json
import threading
import time

from support.provider import listing, response
from support.wire import DONE, END, HEAD, Scripted, chunked

QUOTA = "x-ratelimit-limit-requests: 500\r\nx-ratelimit-remaining-requests: 7\r\n"
WORDS = 4  # in each answer


def _data(**chunk):
    return f"data: {json.dumps(chunk)}\n\n".encode()


class Paid(Scripted):
    """`count` gives the tokens of a prompt's text. Each request that it served is in `bill`."""

    def __init__(self, *, most_in_flight=1000, retry_after="1", latency_s=0.0, count=None, model="m", padding=0):
        super().__init__(self._serve)
        self.most_in_flight, self.retry_after, self.latency_s = most_in_flight, retry_after, latency_s
        self.count, self.model, self.padding = count or (lambda text: len(text.split())), model, padding
        self.url = f"http://127.0.0.1:{self.port}"
        self.bill, self.arrivals, self.refusals = [], [], []
        self._in_flight, self._mutex = 0, threading.Lock()

    def _serve(self, sock, number):
        head, body = self.requests[number - 1]
        if not head.startswith("POST /v1/chat/completions"):
            sock.sendall(listing("m") if head.startswith("GET /v1/models") else response(404, {"error": "no route"}))
            return True
        with self._mutex:
            self.arrivals.append(time.monotonic())
            if is_full := self._in_flight >= self.most_in_flight:
                self.refusals.append(time.monotonic())
            self._in_flight += not is_full
        if is_full:
            sock.sendall(response(429, {"error": "slow down"}, f"{QUOTA}Retry-After: {self.retry_after}\r\n"))
            return True
        time.sleep(self.latency_s)
        answer = self._answer(json.loads(body))
        with self._mutex:
            self._in_flight -= 1
        sock.sendall(HEAD.replace(b"\r\n\r\n", f"\r\n{QUOTA}\r\n".encode()) + chunked(answer) + END)
        return True

    def _answer(self, request):
        prompt, output = self.count(request["messages"][-1]["content"]), WORDS + self.padding
        self.bill.append((prompt, prompt // 2, output))
        choice = {"delta": {"content": " the"}}
        events = _data(model=self.model, choices=[choice]) * (WORDS - 1)
        events += _data(model=self.model, choices=[choice | {"finish_reason": "stop"}])
        usage = {"prompt_tokens": prompt, "completion_tokens": output}
        usage["prompt_tokens_details"] = {"cached_tokens": prompt // 2}
        return events + (_data(choices=[], usage=usage) if "stream_options" in request else b"") + DONE

    def tokens(self):
        return sum(prompt + output for prompt, _, output in self.bill)

    def money(self, bill=None):
        """At `PRICES`."""
        return sum((prompt - cached) * 2 + cached * 0.5 + output * 10 for prompt, cached, output in bill or self.bill)


PRICES = {"per_million_input": 2e6, "per_million_cached_input": 0.5e6, "per_million_output": 10e6}
