#!/bin/sh
# For `monitor.power`: the watts of this machine's AMD GPUs, once. Arguments go to amd-smi, such as `--gpu 0 1`.
table=$(amd-smi metric --power --csv "$@") || exit
printf '%s\n' "$table" | tr -d '\r' | awk -F, '
    $1 == "gpu" { for (n = NF; n > 1; n--) if ($n ~ /^((current|average)_)?socket_power$/) column = n; next }
    column && NF { print "gpu" $1, $column }'
