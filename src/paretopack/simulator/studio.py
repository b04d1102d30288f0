"""The simulator's routes for images and videos. Each denoising step is one of the batcher's."""

import base64
import email
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from paretopack.simulator import pictures
from paretopack.simulator.batcher import Sequence
from paretopack.simulator.responses import Wire

IMAGES, JOBS = "/v1/images/generations", "/v1/videos"
ROUTES = (IMAGES, JOBS, f"{JOBS}/sync", f"{JOBS}/generations")
_MOST_BYTES = 256 << 20
_MOST_JOBS = 100_000


@dataclass(frozen=True)
class Order:
    prompt: str
    width: int
    height: int
    frames: int
    count: int
    steps: int
    response_format: str | None


def read_order(path: str, content_type: str, body: bytes) -> Order:
    """From JSON or a form. It raises what a missing or misshapen field does."""
    if content_type.startswith("multipart/form-data"):
        form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
        parts: Any = form.get_payload()
        fields = {
            one.get_param("name", header="content-disposition"): one.get_payload(decode=True).decode() for one in parts
        }
    else:
        fields = json.loads(body)
    width, height = map(int, fields.get("size", "64x64").split("x"))
    usual = {"num_frames": 1 if path == IMAGES else 8, "n": 1, "num_inference_steps": 20}
    frames, count, steps = (int(fields.get(name, value)) for name, value in usual.items())
    if min(width, height, frames, count, steps) < 1 or 3 * width * height * frames * count > _MOST_BYTES:
        raise ValueError("the size is out of range")
    return Order(str(fields["prompt"]), width, height, frames, count, steps, fields.get("response_format"))


@dataclass
class _Job:
    order: Order
    fault: str | None
    done: int = 0
    is_deleted: bool = False

    @property
    def status(self) -> str:
        if self.done < self.order.steps or self.fault == "stall":
            return "in_progress" if self.done else "queued"
        return "failed" if self.fault in ("abort", "error-event", "overloaded") else "completed"

    def file(self, path: str) -> bytes:
        if self.fault in ("empty", "cut"):
            return b""
        order, colour = self.order, pictures.colour_in(self.order.prompt, wrong=self.fault == "wrong-answer")
        size = order.width, order.height
        return pictures.image(colour, *size) if path == IMAGES else pictures.video(colour, *size, order.frames)


@dataclass
class Studio:
    jobs: dict[str, _Job] = field(default_factory=dict)

    def begin(
        self, path: str, order: Order, number: int, fault: str | None, wire: Wire, submit: Callable[[Sequence], None]
    ) -> None:
        job, name = _Job(order, fault), f"video-{number}"

        def step() -> bool:
            job.done += 1
            if job.done >= order.steps and path != JOBS and fault != "stall":
                _answer(path, name, job, wire)
            return job.done < order.steps and not job.is_deleted

        if path == JOBS:
            self.jobs[name] = job
            if len(self.jobs) > _MOST_JOBS:
                del self.jobs[next(iter(self.jobs))]
            wire.reply(200, _described(name, job))
        submit(Sequence(len(order.prompt.split()), step))

    def follow(self, method: str, path: str, wire: Wire) -> None:
        name, _, part = path.removeprefix(f"{JOBS}/").partition("/")
        if not (job := self.jobs.get(name)) or (part and (part, job.status) != ("content", "completed")):
            wire.refuse(404, "no such video")
        elif part:
            wire.send(200, "video/x-msvideo", job.file(JOBS))
        elif method == "DELETE":
            self.jobs.pop(name).is_deleted = True
            wire.reply(200, {"id": name, "deleted": True})
        else:
            wire.reply(200, _described(name, job))


def _described(name: str, job: _Job) -> dict[str, Any]:
    error = {"message": f"simulated fault: {job.fault}"} if job.status == "failed" else None
    return {
        "id": name,
        "object": "video",
        "status": job.status,
        "progress": 100 * job.done // job.order.steps,
        "error": error,
    }


def _answer(path: str, name: str, job: _Job, wire: Wire) -> None:
    if job.status == "failed":
        wire.refuse(500, f"simulated fault: {job.fault}")
    elif path == IMAGES:
        wire.reply(
            200, {"created": 0, "data": [{"b64_json": base64.b64encode(job.file(path)).decode()}] * job.order.count}
        )
    elif path.endswith("/sync"):
        wire.send(200, "video/x-msvideo", job.file(path))
    elif job.order.response_format == "video_path":
        wire.reply(200, {"video_id": name, "video_path": f"/simulated/{name}.avi"})
    else:
        wire.reply(200, {"video_id": name, "video_bytes": base64.b64encode(job.file(path)).decode()})
