#!/bin/bash
# boot_node.sh DIRECTORY NAME ADDRESS SWITCH
# This is the first process of a test cluster's node. SWITCH is a descriptor of the switch's network namespace.
# It runs in new namespaces of every kind, and exits when its input ends.
set -eu
directory=$1 name=$2 address=$3 switch=/proc/self/fd/$4

hostname "$name"
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /run/local
# UCX takes nodes with one boot id for one machine, and would join them by shared memory.
cat /proc/sys/kernel/random/uuid >/run/local/boot_id
mount --bind /run/local/boot_id /proc/sys/kernel/random/boot_id

ip -batch - <<END
link set lo up
link add eth0 type veth peer name $name netns $switch
address add $address/24 dev eth0
link set eth0 up
END
nsenter --net="$switch" ip link set "$name" master switch up
until [[ $(ip link show eth0) == *"state UP"* && $(nsenter --net="$switch" ip link show "$name") == *"state UP"* ]]; do
    sleep 0.01
done

/usr/sbin/sshd -f "$directory/sshd_config" -E "$directory/$name.sshd.log"
until [ -s /run/local/sshd.pid ]; do sleep 0.01; done
echo up
read -r
