"""When a declared value counts as the captured one, and errors as an auditor reads them."""

import pytest

from paretopack.base import remedies
from paretopack.submission.checks.declared import agree


@pytest.mark.parametrize(
    ("name", "declared", "captured", "same"),
    [
        ("host_processor_model_name", "AMD EPYC 9654", "AMD EPYC 9654 96-Core Processor", True),
        ("host_processor_model_name", "Intel Xeon Platinum 8480C", "Intel(R) Xeon(R) Platinum 8480C", True),
        ("host_processor_model_name", "AMD EPYC 9554", "AMD EPYC 9654 96-Core Processor", False),
        ("host_processor_model_name", "Raspberry Pi", "AMD EPYC 9654 96-Core Processor", False),
        ("host_processor_model_name", "?", "AMD EPYC 9654 96-Core Processor", False),
        ("host_memory_capacity", "2 TB", "2015 GiB", True),
        ("host_memory_capacity", "8 GB", "2015 GiB", False),
        ("host_storage_capacity", "8x 3.84 TB", "30726 GB", True),
        ("host_processor_core_count", 4, 96, False),
        ("operating_system", "Ubuntu 24.04", "Ubuntu 24.04.1 LTS, Linux 6.8.0", True),
        ("operating_system", "Ubuntu 22.04", "Ubuntu 24.04.1 LTS, Linux 6.8.0", False),
        ("framework", "vLLM 0.10.0", "vllm 0.10.1", False),
        ("framework", "vLLM v0.10.1", "vllm 0.10.1", True),
    ],
)
def test_a_value_agrees_in_any_spelling_and_only_then(name, declared, captured, same):
    assert agree(name, declared, captured) is same


@pytest.mark.parametrize(
    ("message", "has", "lacks"),
    [
        ("x is damaged. Restore it from a backup, or raise the point's `attempt`.", "--output", "backup"),
        ("It lists two models. Check the URL, or name one with endpoint.model.", "--model", "endpoint.model"),
        ("u has the SHA-256 a, not b. Check the URL; if the data is right, update `sha256`.", "--data", "update"),
        ("It cannot stream. If the endpoint cannot stream, set endpoint.stream to false.", "bundle's", "false"),
        ("It is not trusted. For a private CA, set endpoint.ca_file.", "--with", "bundle's"),
        ("It died. See runs/c1/1/server.log", "server.log", "--with"),
    ],
)
def test_only_within_reproduce_a_remedy_is_the_auditors(message, has, lacks):
    with remedies.for_reproduce():
        said = remedies.worded(message)
    assert (said.startswith(message.partition(". ")[0]), has in said, lacks in said) == (True, True, False)
    assert remedies.worded(message) == message
