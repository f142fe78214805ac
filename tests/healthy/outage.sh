#!/bin/sh
# Runs a job in a network namespace of its own. Once a rank writes a number of seconds to the FIFO `outage`,
# every packet is dropped for that long. The file `outage.begun` appears as that begins.
# shellcheck disable=SC2016
exec unshare -n sh -ec '
ip link set lo up
rm -f outage outage.begun
mkfifo outage
exec 3<>outage
if read -r seconds <&3 && [ "$seconds" ]; then
    tc qdisc add dev lo root pfifo limit 0
    : >outage.begun
    sleep "$seconds"
    tc qdisc del dev lo root
fi &
status=0
"$@" 3>&- || status=$?
echo >&3
wait
exit $status' sh "$@"
