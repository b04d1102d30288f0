#!/bin/sh
# For `monitor.power`: the watts that a Linux laptop draws from its batteries, once.
# On mains power it fails, since the batteries then say nothing of the load. An argument replaces the kernel's folder.
total=
for supply in "${1:-/sys/class/power_supply}"/*; do
    [ "$(cat "$supply/scope" 2>/dev/null)" = Device ] && continue  # a mouse has a battery too
    if [ "$(cat "$supply/online" 2>/dev/null)" = 1 ]; then
        echo "the laptop is plugged in" >&2
        exit 1
    fi
    [ "$(cat "$supply/status" 2>/dev/null)" = Discharging ] || continue
    if [ -r "$supply/power_now" ]; then
        microwatts=$(cat "$supply/power_now") || exit
    else
        microamperes=$(cat "$supply/current_now") && microvolts=$(cat "$supply/voltage_now") || exit
        microwatts=$((microamperes * microvolts / 1000000))
    fi
    total=$((${total:-0} + ${microwatts#-}))  # some drivers give a discharge a minus sign
done
[ "${total:-0}" -gt 0 ] || { echo "no battery is discharging" >&2; exit 1; }
printf '%d.%06d\n' $((total / 1000000)) $((total % 1000000))
