"""The names that traces commonly give their columns, by the key of `trace` that names another."""

USUAL = {
    "time": (
        "timestamp", "time", "arrival_time", "arrived_at", "request_time", "created_at",
        "timestamp_s", "timestamp_ms", "time_s", "time_ms", "arrival_s", "arrival_ms",
    ),
    "input_tokens": (
        "ContextTokens", "context_tokens", "input_length", "input_tokens", "prompt_tokens", "Request tokens",
    ),
    "output_tokens": (
        "GeneratedTokens", "generated_tokens", "output_length", "output_tokens", "completion_tokens", "Response tokens",
    ),
    "block_ids": ("hash_ids", "block_ids"),
}  # fmt: skip
# Anthropic's `input_tokens` leaves these out.
COUNTED_APART = ("cache_read_input_tokens", "cache_creation_input_tokens")
MAY_BE_A_LATENCY = ("time", "time_s", "time_ms")
MOONCAKE = {
    "time": "timestamp",
    "input_tokens": "input_length",
    "output_tokens": "output_length",
    "block_ids": "hash_ids",
}
