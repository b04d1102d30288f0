"""The stream parser, without sockets."""

import json
from pathlib import Path

import httptools
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.wire import DONE, event

from paretopack.loadgen.apis import _sse
from paretopack.loadgen.apis._openai import Stream
from paretopack.loadgen.reply import MAX_RESPONSE_BYTES

STREAMS = Path(__file__).parents[1] / "streams"
EXPECTED = {name: entry["expected"] for name, entry in json.loads((STREAMS / "expected.json").read_text()).items()}
STREAMED = [name for name, expected in EXPECTED.items() if "events" in expected]


def read(*pieces):
    answer = Stream()
    for piece in pieces:
        answer.feed(piece)
    return answer, answer.close()


def body_of(name):
    class Collector:
        body = b""

        def on_body(self, data):
            self.body += data

    collector = Collector()
    httptools.HttpResponseParser(collector).feed_data((STREAMS / name).read_bytes())
    return collector.body


def cut(data, places):
    edges = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


@pytest.mark.parametrize("name", STREAMED)
def test_a_real_stream_reads_as_expected_wherever_it_is_split(name):
    body, expected = body_of(name), EXPECTED[name]
    splits = [[body[:place], body[place:]] for place in range(len(body))] + [[bytes([byte]) for byte in body]]
    for pieces in splits:
        answer, failure = read(*pieces)
        assert (answer.text, answer.reasoning) == (expected["text"], expected["reasoning"])
        assert (answer.finish_reason, answer.done) == (expected["finish_reason"], expected["done"])
        assert answer.events == expected["events"]
        assert answer.server_tokens == (expected["usage"] or {}).get("completion_tokens")
        calls = [{"name": call.name, "arguments": call.arguments} for call in (answer.calls or {}).values()]
        assert calls == expected.get("tool_calls", [])
        assert calls or answer.fragments == expected["text_events"]
        error = expected.get("error")
        assert failure == (error and ("stream_error", error if isinstance(error, str) else error["message"]))


@given(
    fragments=st.lists(st.text(min_size=1), min_size=1, max_size=8),
    ending=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    noise=st.sampled_from([b"", b": ping\n\n", b": ping\n", b"id: 7\nretry: 10\n", b"event: message\n", b"\n"]),
    prefix=st.sampled_from([b"data: ", b"data:"]),
    mark=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    done=st.booleans(),
    places=st.lists(st.integers(0, 10**6), max_size=12),
)
def test_any_framing_and_any_split_give_the_same_answer(fragments, ending, noise, prefix, mark, done, places):
    events = [event(role="assistant"), *map(event, fragments), event(finish="stop"), *([DONE] if done else [])]
    body = mark + b"".join(noise + prefix + one.removeprefix(b"data: ") for one in events).replace(b"\n", ending)
    answer, failure = read(*cut(body, places))
    assert failure is None
    assert (answer.text, answer.first_chars) == ("".join(fragments), len(fragments[0]))
    assert (answer.fragments, answer.done) == (len(fragments), done)


@given(st.lists(st.binary(max_size=40) | st.sampled_from([b"data: ", b"\n", b"\n\n", b"{}", b"[DONE]", b"null"])))
def test_bytes_that_never_finish_are_a_failure_and_no_crash(pieces):
    assert read(*pieces)[1] is not None


def test_data_lines_of_one_event_are_joined():
    answer, failure = read(b'data: {"choices": [{"text": "a",\ndata: "finish_reason": "stop"}]}\n\n')
    assert (answer.text, failure) == ("a", None)


@pytest.mark.parametrize("halves", [(rb"\ud83d", rb"\ude00"), (b"\xf0\x9f", b"\x98\x80")])
def test_a_character_split_between_events_is_joined(halves):
    pieces = [b'data: {"choices":[{"text":"%s"}]}\n\n' % text for text in (b"a", *halves)]
    answer, failure = read(*pieces, event(finish="stop"))
    assert (answer.text, failure) == ("a\N{GRINNING FACE}", None)


def test_infinite_logprobs_do_not_spoil_an_event():
    answer, failure = read(b'data: {"choices":[{"text":"a","logprobs":[-Infinity],"finish_reason":"stop"}]}\n\n')
    assert (answer.text, failure) == ("a", None)


@pytest.mark.parametrize("names", [["reasoning"], ["reasoning_content"], ["reasoning", "reasoning_content"]])
def test_reasoning_is_read_once_under_either_name_and_is_a_first_fragment(names):
    answer, _ = read(event(**dict.fromkeys(names, "think")), event("say", "stop"))
    assert (answer.reasoning, answer.first_reasoning_chars, answer.first_chars) == ("think", 5, 0)


@pytest.mark.parametrize("indexed", [True, False])
def test_parallel_tool_calls_are_kept_apart(indexed):
    def piece(index, arguments, name=None):
        call = {"function": {"name": name, "arguments": arguments}} | ({"id": f"id{index}"} if name else {})
        return event(tool_calls=[call | ({"index": index} if indexed else {})])

    pieces = [piece(0, '{"a"', "f"), piece(0, ": 1}"), piece(1, "{", "g"), piece(1, "}")]
    answer, failure = read(*(pieces[i] for i in ([0, 2, 1, 3] if indexed else range(4))), event(finish="tool_calls"))
    assert [(call.name, call.arguments, call.first_chars) for call in answer.calls.values()] == [
        ("f", '{"a": 1}', 4),
        ("g", "{}", None),
    ]
    assert failure is None


@pytest.mark.parametrize(
    ("tail", "cause", "words"),
    [
        (b'data: {"error": {"message": "no memory"}}\n\n' + DONE, "stream_error", "no memory"),
        (b'data: {"error": "no memory"}\n\n', "stream_error", "no memory"),
        (b'data: {"object": "error", "message": "no memory"}\n\n' + DONE, "stream_error", "no memory"),
        (b'data: {"detail": "no memory"}\n\n', "stream_error", "no memory"),
        (b"event: error\ndata: no memory\n\n", "stream_error", "no memory"),
        (b'error: {"message": "no memory"}\n\n', "stream_error", "no memory"),
        (event(finish="stop") + b'data: {"error": "no memory"}\n\n', "stream_error", "no memory"),
        (b'{"error": "no memory"}', "truncated", "no memory"),
        (b"", "truncated", "without a finish reason"),
        (DONE, "truncated", "without a finish reason"),
        (event(finish="stop")[:-9], "truncated", "without a finish reason"),
        (event(finish="abort") + DONE, "aborted", "abort"),
        (event(finish="error") + DONE, "aborted", "error"),
        (b"data: <html>\n\n" + event(finish="stop"), "protocol", "<html>"),
    ],
)
def test_a_stream_that_goes_wrong_fails_with_the_servers_words(tail, cause, words):
    _, failure = read(event("fine so far") + tail)
    assert failure[0] == cause
    assert words in failure[1]


@pytest.mark.parametrize(
    ("usage", "output", "reasoning"),
    [
        ({"total_tokens": 135, "completion_tokens_details": {"reasoning_tokens": 94}}, 103, 94),  # as xAI states it
        ({"total_tokens": 135}, 103, 94),
        ({"completion_tokens_details": {"reasoning_tokens": 94}}, 103, 94),
        ({"total_tokens": 41, "completion_tokens_details": {"reasoning_tokens": 4}}, 9, 4),
        ({"total_tokens": 141, "prompt_tokens_details": {"cached_tokens": 100}}, 9, None),
        ({"total_tokens": 141, "cache_creation_input_tokens": 100}, 9, None),
        ({"total_tokens": 0}, 9, None),
    ],
)
def test_reasoning_that_is_counted_apart_is_output(usage, output, reasoning):
    counts = {"choices": [], "usage": {"prompt_tokens": 32, "completion_tokens": 9} | usage}
    answer, _ = read(*[f"data: {json.dumps(counts)}\n\n".encode()] * 2)
    assert (answer.server_tokens, answer.server_reasoning_tokens) == (output, reasoning)


def test_a_role_alone_is_no_fragment():
    assert read(event("", role="assistant"), event(finish="stop"), DONE)[1][0] == "no_output"
    assert read(b": ping\n\n")[1][0] == "empty"


def test_a_last_event_without_its_blank_line_counts():
    assert read(event("a"), event(finish="stop").rstrip())[1] is None


def test_a_large_event_is_read_and_one_past_the_limit_fails():
    large = event("x" * (_sse.MAX_EVENT_BYTES - 200), "stop")
    answer, failure = read(*cut(large, range(0, len(large), 65536)))
    assert (len(answer.text), failure) == (_sse.MAX_EVENT_BYTES - 200, None)
    assert read(b"data: ", *[b"x" * 65536] * 300)[1][0] == "limit"


def test_a_response_past_the_limit_fails():
    comment = b":" + b"x" * (1 << 20) + b"\n\n"
    assert read(event("a"), *[comment] * (MAX_RESPONSE_BYTES >> 20), event(finish="stop"))[1][0] == "limit"
