"""A server that was restarted by hand, at the same URL, with other settings."""

import json

import pytest
from support.bundles import verdict
from support.provider import Provider, listing, response

KEY = "an-admins-own-key-123"


def llamacpp(slots, start):
    said = {"total_slots": slots, "media_marker": f"<__media_{start}__>", "model_path": "/home/someone/m.gguf"}
    return {"/props": response(200, said | {"default_generation_settings": {"n_ctx": 512}})}


def sglang(slots, start):
    said = {"max_running_requests": slots, "random_seed": start, "nccl_port": start, "admin_api_key": KEY}
    said |= {"max_total_num_tokens": 20480 + start, "internal_states": [{"last_gen_throughput": start}]}
    return {"/server_info": response(200, said | {"hicache_storage_backend_extra_config": json.dumps({"auth": KEY})})}


def vllm(slots, start):
    line = f'vllm:cache_config_info{{block_size="{slots}",engine="0",num_gpu_blocks="{9271 + start}"}} 1.0\n'
    return {"/metrics": f"HTTP/1.1 200 OK\r\nContent-Length: {len(line)}\r\n\r\n{line}".encode()}


def changes(project):
    return [finding["message"] for finding in project.summary()["findings"] if finding["rule"] == "settings-changed"]


@pytest.mark.parametrize(
    ("pages", "name"),
    [
        pytest.param(llamacpp, "total_slots", marks=pytest.mark.heavy),
        pytest.param(sglang, "max_running_requests", marks=pytest.mark.heavy),
        (vllm, "block_size"),
    ],
)
def test_the_change_is_named_and_a_plain_restart_is_none(offline_project, pages, name):
    project = offline_project
    project.config["benchmark"]["accuracy"] = []
    with Provider("/v1/chat/completions") as server:
        project.config["endpoint"]["url"] = server.url
        for start, slots in enumerate([16, 16, 32], 1):
            server.pages = pages(slots, start) | {"/v1/models": listing("m", owner=pages.__name__)}
            project.config["sweep"]["points"] = list(range(1, start + 1))
            output = project.run()
            assert ("warning: The server's settings differ from those at concurrency 1" in output) == (start == 3)
    changed = f"`{name}` changed from 16 to 32"
    assert changes(project) == [f"The server's settings differ between concurrency 2 and concurrency 3: {changed}."]
    assert verdict(project.bundle).failed == []
    assert not [
        name for name, content in project.bundled().items() if KEY.encode() in content or b"someone/" in content
    ]

    project.config["sweep"]["points"][2] = {"concurrency": 3, "deployment": {"command": "serve --slots 32"}}
    assert "0 points to measure" in project.run()
    assert changes(project) == []
