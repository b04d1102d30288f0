import datetime
import ssl

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.wire import DONE, END, GOOD, HEAD, Scripted, address, always, chunked, event, load


@pytest.fixture
def private_ca(tmp_path):
    """A server's TLS context for `localhost`, and the certificate that a client must trust."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "ca.pem").write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "key.pem").write_bytes(private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    return context, str(tmp_path / "ca.pem")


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
