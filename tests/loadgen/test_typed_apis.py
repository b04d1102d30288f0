"""Messages and Responses: what is sent, and how replies are read."""

import http.client
import io
import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.endpoint import Endpoint
from support.wire import END, HEAD, Scripted, address, chunked, load

from paretopack.loadgen.apis import _sse, api_named
from paretopack.loadgen.loads import Conversations
from paretopack.loadgen.script import Script, ScriptWriter
from paretopack.loadgen.spec import Phase, Prompt, Target

STREAMS = Path(__file__).parents[1] / "streams" / "apis"
EXPECTED = json.loads((STREAMS / "expected.json").read_text())
each_api = pytest.mark.parametrize("api", ["messages", "responses"])


def typed(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, ensure_ascii=False)}\n\n".encode()


def opening(api, **usage):
    if api == "responses":
        return typed("response.created", response={"model": "m", "status": "in_progress", "usage": None})
    return typed("message_start", message={"model": "m", "usage": {"input_tokens": 7, "output_tokens": 1} | usage})


def text(api, words):
    if api == "responses":
        return typed("response.output_text.delta", delta=words)
    return typed("content_block_delta", index=0, delta={"type": "text_delta", "text": words})


def ending(api, **changes):
    if api == "responses":
        usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
        response = {"status": "completed", "incomplete_details": None, "usage": usage} | changes
        return typed(f"response.{response['status']}", response=response)
    delta = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}} | changes
    return typed("message_delta", **delta) + typed("message_stop")


def read(api, *pieces, whole=False):
    reply = api_named(api).whole() if whole else api_named(api).streamed()
    for piece in pieces:
        reply.feed(piece)
    return reply, reply.close()


def counts(reply):
    return reply.server_prompt_tokens, reply.server_cached_tokens, reply.server_tokens, reply.server_reasoning_tokens


def calls(reply):
    return [(call.id, call.name, call.arguments) for call in (reply.calls or {}).values()]


@pytest.mark.parametrize("name", EXPECTED)
def test_llamacpps_reply_reads_as_its_chat_reply_did_wherever_it_is_split(name):
    response = http.client.HTTPResponse(
        SimpleNamespace(makefile=lambda mode: io.BytesIO((STREAMS / name).read_bytes()))
    )
    response.begin()
    body, right = response.read(), EXPECTED[name]
    splits = [[body[:place], body[place:]] for place in range(0, len(body), 13)] + [[bytes([one]) for one in body]]
    for pieces in splits:
        reply, failure = read(name.partition("-")[0], *pieces, whole=name.endswith("-whole.http"))
        if "error" in right:
            assert (failure, reply.server_tokens, reply.fragments > 0) == (("stream_error", right["error"]), None, True)
            continue
        assert (failure, reply.text, reply.reasoning, reply.model) == (
            None,
            right["text"],
            right["reasoning"],
            "smollm2",
        )
        assert [[name, json.loads(arguments)] for _, name, arguments in calls(reply)] == right["calls"]
        assert (reply.finish_reason, list(counts(reply)[:3])) == (right["finish_reason"], right["usage"])


@each_api
@given(
    fragments=st.lists(st.text(min_size=1), min_size=1, max_size=6),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    noise=st.sampled_from([b"", b": hi\n\n", b"id: 7\n", typed("ping"), typed("keepalive"), typed("new.kind", x=[1])]),
    named=st.booleans(),
    size=st.integers(1, 2000),
)
def test_any_framing_and_any_split_give_the_same_answer(api, fragments, line_end, noise, named, size):
    events = [opening(api), *(text(api, one) for one in fragments), ending(api)]
    body = b"".join(noise + (one if named else one.partition(b"\n")[2]) for one in events).replace(b"\n", line_end)
    reply, failure = read(api, *(body[start : start + size] for start in range(0, len(body), size)))
    assert (failure, reply.text, reply.first_chars) == (None, "".join(fragments), len(fragments[0]))
    assert (reply.fragments, reply.done, reply.finish_reason) == (len(fragments), True, "stop")


KINDS = """message_start content_block_start content_block_delta message_delta message_stop error function_call tool_use
response.output_item.added response.completed response.failed response.function_call_arguments.delta message""".split()  # noqa: SIM905
KEYS = """type delta index content_block message usage error item response output content input text id name arguments
input_tokens status incomplete_details partial_json model""".split()  # noqa: SIM905
ANY_JSON = st.recursive(
    st.none() | st.integers(-1, 3) | st.sampled_from(KINDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@each_api
@given(kind=st.sampled_from(KINDS), fields=st.dictionaries(st.sampled_from(KEYS[1:]), ANY_JSON, max_size=3))
def test_events_of_any_shape_never_crash_the_reader(api, kind, fields):
    for reply, failure in (read(api, typed(kind, **fields)), read(api, json.dumps(fields).encode(), whole=True)):
        assert failure or (reply.fragments and reply.finish_reason)


@each_api
@pytest.mark.parametrize("halves", [(rb"\ud83d", rb"\ude00"), (b"\xf0\x9f", b"\x98\x80")])
def test_a_character_split_between_events_is_joined(api, halves):
    reply, failure = read(api, *(text(api, "@").replace(b"@", half) for half in (b"a", *halves)), ending(api))
    assert (reply.text, failure) == ("a\N{GRINNING FACE}", None)


@each_api
@pytest.mark.parametrize(
    ("tail", "cause", "words"),
    [
        (typed("error", error={"type": "api_error", "message": "no memory"}), "stream_error", "no memory"),
        (typed("error", code="server_error", message="no memory"), "stream_error", "no memory"),
        (typed("error", error={"type": "overloaded_error", "message": "Overloaded"}), "overloaded", "Overloaded"),
        (typed("error", code="rate_limit_exceeded", message="wait"), "rate_limited", "wait"),
        (
            b'data: {"type": "error", "error": {"type": "rate_limit_error", "message": "wait"}}\n\n',
            "rate_limited",
            "wait",
        ),
        (b'data: {"error": {"message": "no memory"}}\n\n', "stream_error", "no memory"),
        (b'data: {"detail": "no memory"}\n\n', "stream_error", "no memory"),
        (b"event: error\ndata: no memory\n\n", "stream_error", "no memory"),
        (b'{"error": "no memory"}', "truncated", "no memory"),
        (b"", "truncated", "without a finish reason"),
        (b"data: [DONE]\n\n", "truncated", "without a finish reason"),
        (typed("message_stop"), "truncated", "without a finish reason"),
        (b"data: <html>\n\n", "protocol", "<html>"),
        (b"data: " + b"x" * (_sse.MAX_EVENT_BYTES + 1), "limit", "an event"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stream_that_goes_wrong_fails_with_the_servers_words(api, tail, cause, words):
    _, failure = read(api, opening(api) + text(api, "fine so far") + tail)
    assert (failure[0], words in failure[1]) == (cause, True)


@each_api
def test_a_reply_with_no_output_or_cut_in_its_last_event_is_no_success(api):
    assert read(api, opening(api), ending(api))[1][0] == "no_output"
    assert read(api, typed("ping"))[1][0] == "empty"
    assert read(api, text(api, "a"), ending(api)[:70])[1][0] == "truncated"
    assert read(api, b'{"error": {"message": "no"}}', whole=True)[1] == ("stream_error", "no")
    assert read(api, b'{"choices": []}', whole=True)[1][0] == "protocol"


def test_anthropics_input_leaves_out_its_cache_and_a_cut_stream_keeps_the_count():
    start = opening("messages", cache_read_input_tokens=100, cache_creation_input_tokens=20) + text("messages", "a")
    assert counts(read("messages", start)[0]) == (127, 100, None, None)
    usage = {"input_tokens": 9, "cache_read_input_tokens": None, "output_tokens": 50}
    usage["output_tokens_details"] = {"thinking_tokens": 30}
    assert counts(read("messages", start, ending("messages", usage=usage))[0]) == (129, 100, 50, 30)


def test_anthropics_thinking_is_a_first_fragment_and_its_signature_is_no_output():
    def block(index, content, *deltas):
        pieces = [typed("content_block_delta", index=index, delta=delta) for delta in deltas]
        return b"".join([typed("content_block_start", index=index, content_block=content), *pieces])

    def call(index, *pieces):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return block(index, {"type": "tool_use", "id": f"t{index}", "name": "f", "input": {}}, *deltas)

    thought = [{"type": "thinking_delta", "thinking": "hmm"}, {"type": "signature_delta", "signature": "c2ln"}]
    hidden = block(0, {"type": "redacted_thinking", "data": "c2VjcmV0"})
    body = (
        hidden + block(1, {"type": "thinking", "thinking": ""}, *thought) + call(2, "", '{"a"', ": 1}") + call(3, "{}")
    )
    reply, failure = read("messages", body, ending("messages", delta={"stop_reason": "tool_use"}))
    assert (failure, reply.reasoning, reply.first_reasoning_chars, reply.fragments) == (None, "hmm", 3, 6)
    assert (calls(reply), reply.finish_reason) == ([("t2", "f", '{"a": 1}'), ("t3", "f", "{}")], "tool_calls")


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "content_filter"),
        ({"status": "incomplete", "incomplete_details": {"reason": "reasoning_deadline_exceeded"}}, "aborted"),
        ({"status": "cancelled"}, "aborted"),
        ({"status": "failed", "error": {"code": "server_error", "message": "no"}}, "stream_error"),
        ({"status": "failed", "error": {"code": "rate_limit_exceeded", "message": "no"}}, "rate_limited"),
    ],
)
def test_a_response_is_judged_by_its_status_and_keeps_its_usage(changes, outcome):
    usage = {"input_tokens": 90, "input_tokens_details": {"cached_tokens": 64}, "output_tokens": 40}
    usage["output_tokens_details"] = {"reasoning_tokens": 32}
    reply, failure = read("responses", text("responses", "a"), ending("responses", usage=usage, **changes))
    assert (failure[0] if failure else reply.finish_reason, counts(reply)) == (outcome, (90, 64, 40, 32))


def test_a_response_counts_each_output_once_whether_or_not_it_was_streamed():
    items = [
        {"type": "function_call", "id": f"fc{n}", "call_id": f"c{n}", "name": "f", "arguments": ""} for n in (0, 1, 2)
    ]
    events = [
        typed(f"response.reasoning{kind}_text.delta", delta=said) for kind, said in (("", "hmm"), ("_summary", "h"))
    ]
    events += [typed("response.output_item.added", output_index=n + 1, item=item) for n, item in enumerate(items)]
    events += [typed("response.function_call_arguments.delta", item_id=f"fc{n}", delta=f"[{n}]") for n in (1, 0)]
    output = [{"type": "reasoning", "content": [{"text": "hmm"}]}, {"type": "message", "content": [{"text": "Late"}]}]
    output += [item | {"arguments": f"[{n}]"} for n, item in enumerate(items)]
    reply, failure = read("responses", b"".join([*events, ending("responses", output=output)]))
    assert (failure, reply.reasoning, reply.text) == (None, "hmm", "Late")
    assert calls(reply) == [(f"c{n}", "f", f"[{n}]") for n in (0, 1, 2)]


@pytest.mark.parametrize("api", ["messages", "responses", "chat"])
def test_each_fault_of_the_simulator_is_counted_and_overload_is_told_from_the_rest(tmp_path, api):
    causes = {"http-500": "http_500", "http-429": "http_429", "http-529": "http_529", "overloaded": "overloaded"}
    causes |= {"reset": "reset", "empty": "empty", "cut": "truncated", "error-event": "stream_error"}
    causes |= {"abort": "aborted", "stall": "stall"}
    with Endpoint(faults={fault: 11 + n for n, fault in enumerate(causes)}) as endpoint:
        outcome, _ = load(tmp_path, endpoint, concurrency=3, requests=21, target={"api": api, "stall_timeout_s": 1.5})
    assert (outcome.succeeded, outcome.failures, outcome.shed) == (11, dict.fromkeys(causes.values(), 1), 4)
    assert [path for path, _, _ in endpoint.log] == [f"/v1{api_named(api).route}"] * 21


@each_api
def test_the_first_output_and_the_last_event_are_timed_and_pings_alone_are_a_stall(tmp_path, api):
    def paced(sock, number):
        sock.sendall(HEAD + chunked(opening(api)))
        time.sleep(0.2)
        sock.sendall(chunked(text(api, "a")))
        for _ in range(1 if number == 1 else 40):
            time.sleep(0.1)
            sock.sendall(chunked(b'data: {"type": "ping"}\n\n' + typed("keepalive")))
        sock.sendall(chunked(ending(api, metadata={"note": "x" * 300})))
        sock.settimeout(2)
        if sock.recv(1):  # the client goes without waiting for the end of the response
            sock.sendall(END)

    with Scripted(paced) as server:
        _, (whole, stalled) = load(tmp_path, server, requests=2, target={"api": api, "stall_timeout_s": 1})
    assert (whole.failure, stalled.failure, whole.model) == (None, "stall", "m")
    assert whole.issued_ns + 0.2e9 <= whole.first_ns <= whole.end_ns


TOOL = {"name": "ls", "description": "Lists", "parameters": {"type": "object", "properties": {}}}
CALLS = [{"id": f"c{n}", "type": "function", "function": {"name": "ls", "arguments": f'{{"n": {n}}}'}} for n in (1, 2)]
LATER = [{"role": "assistant", "content": "Wait.", "reasoning_content": "hmm", "tool_calls": CALLS}]
LATER += [{"role": "tool", "tool_call_id": f"c{n}", "content": f"file {n}"} for n in (1, 2)]


def second_turn(tmp_path, api):
    fields = {"tools": [{"type": "function", "function": TOOL}], "tool_choice": "required"}
    writer = ScriptWriter()
    writer.add("other", "", [([{"role": "user", "content": "Hi"}], {}, 0, None)])
    writer.add("talk", 'Be "kind".', [([{"role": "user", "content": "Look"}], fields, 0, None), (LATER, fields, 0, 5)])
    (tmp_path / "script").write_bytes(writer.content())
    phase = Phase(str(tmp_path / "script"), {"model": "m", "max_tokens": 9}, Conversations(1))
    (sample, salts, first), rest = Script(Target([address(1)], api), phase, f"/{api}").build(1, 1, 0)
    head, _, body = b"".join([first, *rest]).partition(b"\r\n\r\n")
    assert (sample, b"Content-Length: %d\r\n" % len(body) in head) == (2, True)
    return json.loads(body), f'[salt: {salts[:4]}]\n\nBe "kind".\n\n[salt: {salts[4:]}]'


def test_a_conversation_in_anthropics_shape(tmp_path):
    body, system = second_turn(tmp_path, "messages")
    uses = [{"type": "tool_use", "id": f"c{n}", "name": "ls", "input": {"n": n}} for n in (1, 2)]
    results = [{"type": "tool_result", "tool_use_id": f"c{n}", "content": f"file {n}"} for n in (1, 2)]
    assert body == {
        "model": "m",
        "max_tokens": 5,
        "system": system,
        "messages": [
            {"role": "user", "content": "Look"},
            {"role": "assistant", "content": [{"type": "text", "text": "Wait."}, *uses]},
            {"role": "user", "content": results},
        ],
        "tools": [{"name": "ls", "description": "Lists", "input_schema": TOOL["parameters"]}],
        "tool_choice": {"type": "any"},
    }


def test_a_conversation_in_the_shape_of_responses(tmp_path):
    body, system = second_turn(tmp_path, "responses")
    assert body == {
        "model": "m",
        "max_output_tokens": 5,
        "input": [
            {"role": "system", "content": system},
            {"role": "user", "content": "Look"},
            {"type": "message", "role": "assistant", "content": "Wait."},
            *(
                {"type": "function_call", "call_id": f"c{n}", "name": "ls", "arguments": f'{{"n": {n}}}'}
                for n in (1, 2)
            ),
            *({"type": "function_call_output", "call_id": f"c{n}", "output": f"file {n}"} for n in (1, 2)),
        ],
        "tools": [{"type": "function", "strict": False, **TOOL}],
        "tool_choice": "required",
    }


def test_a_prompt_with_a_system_and_images_keeps_its_salt_in_front():
    prompt = Prompt("What?", "Be brief.", images=("data:image/png;base64,AAAA", "https://img.invalid/a.png"))
    fields = {"max_completion_tokens": 3, "stream_options": {"include_usage": True}}
    sources = [{"type": "base64", "media_type": "image/png", "data": "AAAA"}, {"type": "url", "url": prompt.images[1]}]
    content = [{"type": "text", "text": "[s] What?"}, *({"type": "image", "source": source} for source in sources)]
    assert api_named("messages").body(fields | {"stop": ["."]}, prompt, "[s] ") == {
        "max_tokens": 3,
        "stop_sequences": ["."],
        "system": "Be brief.",
        "messages": [{"role": "user", "content": content}],
    }
    content = [{"type": "input_text", "text": "[s] What?"}]
    content += [{"type": "input_image", "image_url": url, "detail": "auto"} for url in prompt.images]
    assert api_named("responses").body(fields, prompt, "[s] ") == {
        "max_output_tokens": 3,
        "input": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": content}],
    }
