"""The simulator in a thread, with a log of every request that reaches it."""

import asyncio
import contextlib
import queue
import threading

from paretopack.simulator.batcher import Speed
from paretopack.simulator.server import Simulator

FAST = Speed(step_ms=1, sequence_ms=0.01, prompt_token_ms=0, max_batch=256)


class Endpoint:
    def __init__(self, speed=FAST, host="127.0.0.1", **options):
        self.log, self.scrapes = [], []
        self.on_request = lambda path, headers, body: None
        self.simulator = Simulator(speed=speed, observer=self._observe, **options)
        self.host = host

    def _observe(self, path, headers, body):
        if path.endswith("/metrics"):  # these come at any moment
            self.scrapes.append(headers)
            return
        self.log.append((path, headers, body))
        self.on_request(path, headers, body)

    def __enter__(self):
        ports = queue.Queue()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self.simulator.serve(self.host, 0, ports.put))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        self.port = ports.get(timeout=10)
        self.url = f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"
        return self

    def _serve(self):
        with contextlib.suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join(10)

    def __exit__(self, *exception):
        self.stop()

    def prompts(self, holding=""):
        bodies = [body for _, _, body in self.log if body]
        texts = [body["prompt"] if "prompt" in body else body["messages"][-1]["content"] for body in bodies]
        return [text for text in texts if holding in text]
