#!/bin/bash
# boot_switch.sh DIRECTORY
# Sets up what the nodes of a test cluster share: a network bridge, /run, and the configuration in DIRECTORY.
# It runs in new network and mount namespaces, and exits when its input ends.
set -eu

mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd /run/munge /run/local
mount --bind "$1/hosts" /etc/hosts
mount --bind "$1/ssh_config" /etc/ssh/ssh_config
[ ! -d /etc/slurm ] || mount --bind "$1/slurm" /etc/slurm
# The user's own ssh settings could lead a test off the cluster.
[ ! -d ~root/.ssh ] || mount -t tmpfs tmpfs ~root/.ssh
ip link add switch up type bridge
echo up
read -r
