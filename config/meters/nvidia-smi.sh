#!/bin/sh
# For `monitor.power`: the watts of this machine's NVIDIA GPUs, five times a second until it is stopped.
# Arguments go to nvidia-smi, such as `--id=0,1` where the server uses only some of the GPUs.
exec nvidia-smi --query-gpu=uuid,power.draw --format=csv,noheader --loop-ms=200 "$@"
