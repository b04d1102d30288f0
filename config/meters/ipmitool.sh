#!/bin/sh
# For `monitor.power`: the watts of a whole server by its BMC, once. On the server itself this needs root.
# Arguments go to ipmitool. For another machine, export IPMI_PASSWORD and give `-I lanplus -H HOST -U USER -E`.
answer=$(ipmitool "$@" dcmi power reading) || exit
case $answer in *deactivated*) echo "the BMC's power reading is deactivated" >&2; exit 1 ;; esac
printf '%s\n' "$answer" | awk '/Instantaneous power reading/ { print $4 }'
