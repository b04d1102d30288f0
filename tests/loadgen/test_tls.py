import pytest
from support.tls import certified
from support.wire import DONE, END, GOOD, HEAD, Scripted, address, always, chunked, event, load


@pytest.fixture
def private_ca(tmp_path):
    return certified(tmp_path)


def test_https_with_a_private_ca_carries_large_requests_and_responses(tmp_path, private_ca):
    context, ca_file = private_ca
    response = HEAD + chunked(event("y" * 300_000, "stop") + DONE) + END
    with Scripted(always(response), tls=context) as server:
        where = [address(server.port, "localhost", tls=True)]
        _, records = load(tmp_path, where, ["x" * 5_000_000], concurrency=2, requests=6, target={"ca_file": ca_file})
    assert [(len(record.text), record.failure) for record in records] == [(300_000, None)] * 6


def test_a_tls_response_may_end_with_the_closing_alert(tmp_path, private_ca):
    def answer_and_close(sock, number):
        sock.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + event("a", "stop"))
        sock.unwrap()  # waits for the client's side of the goodbye

    context, ca_file = private_ca
    with Scripted(answer_and_close, tls=context) as server:
        where = [address(server.port, "localhost", tls=True)]
        outcome, _ = load(tmp_path, where, requests=2, target={"ca_file": ca_file, "stall_timeout_s": 3})
    assert outcome.succeeded == 2


@pytest.mark.parametrize(("host", "trusted"), [("localhost", False), ("127.0.0.1", True)])
def test_an_unknown_ca_or_another_host_name_gets_no_request(tmp_path, private_ca, host, trusted):
    context, ca_file = private_ca
    with Scripted(always(GOOD), tls=context) as server:
        target = {"ca_file": ca_file if trusted else None}
        _, (record,) = load(tmp_path, [address(server.port, host, tls=True)], target=target)
    assert record.failure == "connect"
    assert "CERTIFICATE_VERIFY_FAILED" in record.message
    assert not server.requests
