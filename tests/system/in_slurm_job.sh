#!/bin/sh
# Usage, inside scripts/two-hosts: in_slurm_job.sh COMMAND...
#
# Starts a Slurm of the two hosts, and runs COMMAND in a job that holds both.
set -eu
state=$(mktemp -d)
mkdir "$state/first" "$state/second" /run/munge
export SLURM_CONF="$state/slurm.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=first
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
StateSaveLocation=$state
SlurmdSpoolDir=$state/%n
SlurmctldPidFile=$state/control.pid
SlurmdPidFile=$state/%n.pid
SlurmctldLogFile=$state/control.log
SlurmdLogFile=$state/%n.log
NodeName=first
NodeName=second
PartitionName=all Nodes=ALL Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 >"$state/cgroup.conf" # detecting it fails under a private /sys

mungekey --create --keyfile "$state/key"
munged --force --key-file "$state/key" --log-file "$state/munge.log" --seed-file "$state/seed" \
    --pid-file "$state/munge.pid"
slurmctld
slurmd -N first
"$(dirname "$0")/../../scripts/on-second-host" slurmd -N second
exec salloc --quiet --nodes 2 --immediate=60 "$@"
