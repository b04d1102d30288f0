"""The columns of `points.csv` and `requests.parquet`, for those who read the tables without the docs."""

TEXT_COLUMNS = (
    *("system", "organization", "model", "dataset", "status"),
    *("id", "role", "kind", "region", "basis", "repeat_of", "accuracy"),
)
MEANINGS = {
    "simulated": "Where this is true no model ran, and the figures describe no real system.",
    "basis": "Whether the rates and percentiles are of the steady window, or of the whole run.",
    "concurrency": "Requests in flight.",
    "rate": "Requests that arrive in a second.",
    "system_tps": "Output tokens a second.",
    "tps_per_user": "1000 over the P90 of the milliseconds for each output token.",
    "qps": "Successful requests a second.",
    "samples_per_s": "Samples a second, where the model writes no tokens.",
    "audio_s_per_s": "Seconds of audio a second.",
    "joules": "Measured energy.",
    "accuracy": "Each score, as dataset=fraction.",
    "index": "The request's place in the order of issue, from 0.",
    "sample": "Its prompt's place in the dataset, from 0.",
    **dict.fromkeys(("issued_ns", "sent_ns", "first_ns", "end_ns"), "Nanoseconds since the phase began."),
    "failure": "The cause. It is empty for a success.",
    "ttft_ns": "From issue to the first fragment.",
    "tpot_ns": "For each output token after the first fragment.",
    "latency_ns": "From issue to the end.",
    "poll_ns": "The most that polling can have added to the latency.",
}
