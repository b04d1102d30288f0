"""Requests for images and videos. The reply is the file itself, JSON that holds or names it, or a job to poll.

A request ends when its last file has arrived. A job may have been complete for a while by the time that a poll shows
it, and each record states the most that this can have added.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from time import monotonic_ns
from typing import Any
from urllib.parse import quote, urljoin

import msgspec

from paretopack.loadgen.apis import CallFailed
from paretopack.loadgen.apis._http import Session, whole
from paretopack.loadgen.apis._samples import BAD_RESULT, ON_THE_SERVER, BadResult, SampleReply, form_fields, unreadable
from paretopack.loadgen.outputs import CannotKeep, Sink
from paretopack.loadgen.records import Done, Output
from paretopack.loadgen.reply import UNREADABLE, Reply, error_text, stream_failure
from paretopack.loadgen.spec import Address, Target

_HEAD_BYTES = 8192  # which tell a file's kind
_POLL_SHARE = 0.01  # of a job's age, between two polls
_POLL_GAP_S = 0.01  # for each job in flight, so that a worker polls at most 100 times a second
_POLL_GOES = 5  # in a row, before a job whose status cannot be had counts as failed
_TIDYING_S = 0.5
_ENDED_BADLY = ("failed", "error", "cancelled", "canceled", "expired", "deleted")
_LARGEST_FILE_BYTES = 4 << 30


class _Item(msgspec.Struct):
    b64_json: bytes | None = None
    url: str | None = None


class _Body(msgspec.Struct):
    data: list[_Item] | None = None
    video_bytes: bytes | None = None  # these two as MLCommons' client has them, of TensorRT-LLM
    video_path: str | None = None
    id: str | None = None  # the rest are a job's
    status: str | None = None
    progress: Any = None
    error: Any = None


@dataclass(frozen=True)
class Kind:
    noun: str
    match: Callable[[bytes], Any]  # gives `filetype`'s kind, or None
    route: str
    jobs: str  # the route under which a job is found, by its id
    as_form: bool = False


@dataclass
class _Jobs:
    """Those of this process, which is one worker."""

    in_flight: int = 0
    ended: int = 0


_JOBS = _Jobs()


class MediaReply(SampleReply):
    """Its caller fills it."""

    def read(self, body: bytes) -> None:
        raise BadResult("has no file")


class MediaCaller:
    def __init__(self, kind: Kind, target: Target, address: Address) -> None:
        self._kind, self._session, self._path = kind, Session(target, address), address.path_to(kind.route)
        self._tidying: set[asyncio.Task[None]] = set()

    async def prepare(self, model: str) -> None:
        """The library loads parts of itself for its first request."""
        with contextlib.suppress(CallFailed):
            await self._session.content("GET", "/health")

    async def stream(self, request: dict[str, Any], rest: Sequence[memoryview], reply: Reply) -> AsyncIterator[None]:
        assert isinstance(reply, SampleReply)
        if reply.order.folder and request.get("response_format") == "video_path":
            request["response_format"] = "video_bytes"  # a grader needs the file
        try:
            async for _ in self._steps(request, reply):
                yield
        except BadResult as problem:
            raise CallFailed(BAD_RESULT, f"the reply {problem}") from None
        except CannotKeep as problem:
            raise CallFailed("disk", str(problem)) from None

    async def _steps(self, request: dict[str, Any], reply: SampleReply) -> AsyncIterator[None]:
        form = [(name, (None, value)) for name, value in form_fields(request)]
        content, began_ns = {"files": form} if self._kind.as_form else {"json": request}, monotonic_ns()
        async with self._session.asking("POST", self._path, **content) as response:
            head = await _head_of(pieces := response.aiter_bytes())
            if self._kind.match(head):
                output = await self._keep(head, pieces, reply, 0)
                yield
                _accept(reply, [output])
                return
            body = await whole(pieces, head)
        yield
        said = _parsed(body)
        if said.video_path and reply.order.samples == 1 and not (said.video_bytes or reply.order.folder):
            reply.accept(said.video_path, Done(1))
            reply.finish_reason = ON_THE_SERVER
        elif said.video_bytes or said.data or not (said.id and said.status):
            async for _ in self._collect([_Item(said.video_bytes)] if said.video_bytes else said.data or [], reply):
                yield
        else:
            async for _ in self._follow(said, began_ns, reply):
                yield

    async def _follow(self, job: _Body, began_ns: int, reply: SampleReply) -> AsyncIterator[None]:
        """A job that waits its turn has not stalled while others end."""
        path = f"{self._path.rpartition(self._kind.jobs)[0]}{self._kind.jobs}/{quote(job.id or '', safe='')}"
        unfinished_ns, seen, failures = began_ns, None, 0
        _JOBS.in_flight += 1
        try:
            while job.status != "completed":
                if job.status in _ENDED_BADLY:
                    raise CallFailed(
                        "aborted", f"the job ended as '{job.status}': {error_text(job.error or 'no cause')}"
                    )
                if seen != (seen := (job.status, job.progress, _JOBS.ended)):
                    yield
                await asyncio.sleep(max((monotonic_ns() - began_ns) / 1e9 * _POLL_SHARE, _POLL_GAP_S * _JOBS.in_flight))
                asked_ns = monotonic_ns()
                try:
                    job, failures = _parsed(await self._session.content("GET", path)), 0
                except CallFailed as failure:
                    failures += 1
                    if failures >= _POLL_GOES or (400 <= failure.status < 500 and failure.status != 429):
                        raise
                    continue
                if not job.status:
                    raise BadResult("to a poll has no status")
                unfinished_ns = unfinished_ns if job.status == "completed" else asked_ns
            poll_ns = monotonic_ns() - unfinished_ns
            _JOBS.ended += 1
            async for _ in self._collect(job.data or [_Item(url=f"{path}/content")], reply, poll_ns):
                yield
        finally:
            _JOBS.in_flight -= 1
            self._tidying.add(task := asyncio.create_task(self._delete(path)))
            task.add_done_callback(self._tidying.discard)

    async def _collect(self, items: list[_Item], reply: SampleReply, poll_ns: int | None = None) -> AsyncIterator[None]:
        """It yields only after a download, so that reading a file which came with the JSON is in no latency."""
        outputs = []
        for place, item in enumerate(items):
            if item.b64_json:
                outputs.append(await self._keep(item.b64_json, None, reply, place))
            elif item.url:
                async with self._session.asking("GET", self._own_path(item.url)) as response:
                    head = await _head_of(pieces := response.aiter_bytes())
                    outputs.append(await self._keep(head, pieces, reply, place))
            if poll_ns is not None or not item.b64_json:
                yield
        _accept(reply, outputs, poll_ns)

    def _own_path(self, url: str) -> str:
        """The credentials are for this endpoint, and another host's speed is not what is measured."""
        origin = self._session.origin
        if not (found := urljoin(origin + self._path, url)).startswith(f"{origin}/"):
            raise BadResult("names a file on another host, which is never asked. Set `response_format: b64_json`")
        return found.removeprefix(origin)

    async def _keep(self, head: bytes, pieces: AsyncIterator[bytes] | None, reply: SampleReply, place: int) -> Output:
        if not (kind := self._kind.match(head[:_HEAD_BYTES])):
            raise BadResult(f"holds a file that is no {self._kind.noun}: {head[:60]!r}")
        sink, size = Sink(reply.order.folder, f"{reply.order.index}-{place}.{kind.extension}"), len(head)
        try:
            sink.write(head)
            while pieces and (piece := await anext(pieces, b"")):
                if (size := size + len(piece)) > _LARGEST_FILE_BYTES:
                    raise CallFailed("limit", f"the file is larger than {_LARGEST_FILE_BYTES >> 30} GiB")
                sink.write(piece)
        except BaseException:
            sink.discard()
            raise
        return sink.finish()

    async def _delete(self, path: str) -> None:
        """It frees the server's disk, and ends a job that was given up, which would otherwise load the next point."""
        with contextlib.suppress(CallFailed):
            await self._session.content("DELETE", path)

    async def close(self) -> None:
        if self._tidying:
            await asyncio.wait(self._tidying, timeout=_TIDYING_S)


async def _head_of(pieces: AsyncIterator[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_BYTES and (piece := await anext(pieces, b"")):
        head += piece
    return head


def _parsed(body: bytes) -> _Body:
    try:
        said = msgspec.json.decode(body, type=_Body)
    except UNREADABLE as problem:
        raise CallFailed(*unreadable(body, problem)) from None
    if said.error and not said.status:
        raise CallFailed(*stream_failure(said.error))
    return said


def _accept(reply: SampleReply, outputs: list[Output], poll_ns: int | None = None) -> None:
    if len(outputs) != reply.order.samples:
        raise BadResult(f"has {len(outputs):,} files, and {reply.order.samples:,} were asked for")
    reply.accept("", Done(len(outputs), outputs, poll_ns=poll_ns))


def asked_for(prompts: int, texts: int, fields: dict[str, Any]) -> int:
    """How many files."""
    each = fields.get("n") or fields.get("num_outputs_per_prompt")
    return prompts * (each if type(each) is int else 1)
