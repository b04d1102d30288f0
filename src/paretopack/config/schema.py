"""The JSON Schema of `sut.yaml`, for editors."""

from paretopack.config.sut import Sut
from paretopack.files import json_bytes

SCHEMA_FILE = "sut.schema.json"


def schema_bytes() -> bytes:
    return json_bytes({"$schema": "https://json-schema.org/draft/2020-12/schema", **Sut.model_json_schema()})
