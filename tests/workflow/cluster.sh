#!/bin/bash
# Run a command beside a one-node SLURM cluster: unshare -n cluster.sh FOLDER COMMAND...
# In its own network namespace, the cluster can be reached from nowhere else.
set -eu
D=$1
shift
mkdir -p "$D"/{state,spool,bin}
ip link set lo up
export SLURM_CONF=$D/slurm.conf
{
  printf '%s\n' ClusterName=heldout SlurmUser=root 'SlurmctldHost=localhost(127.0.0.1)'
  printf '%s\n' CommunicationParameters=NoCtldInAddrAny,NoInAddrAny,EnableIPv6 MailProg=/bin/true
  printf '%s\n' "AuthInfo=socket=$D/munge.sock" "StateSaveLocation=$D/state" "SlurmdSpoolDir=$D/spool"
  printf '%s\n' "SlurmctldPidFile=$D/controller.pid" "SlurmdPidFile=$D/node.pid" ReturnToService=2
  printf '%s\n' ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none
  printf '%s\n' SelectType=select/cons_tres SelectTypeParameters=CR_Core
  printf '%s\n' SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0
  echo 'NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000'
  echo 'PartitionName=main Nodes=ALL Default=YES State=UP'
} > "$SLURM_CONF"

# Snakemake's job-step plugin drops SLURM_CONF before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" > "$D/bin/srun"
chmod +x "$D/bin/srun"
export PATH=$D/bin:$PATH

trap 'kill $(jobs -p); wait' EXIT
mungekey --create --keyfile="$D/munge.key"
munged -F --key-file="$D/munge.key" --socket="$D/munge.sock" --pid-file="$D/munge.pid" \
  --seed-file="$D/munge.seed" 2> "$D/munge.log" &
sleep 1
slurmctld -D 2> "$D/controller.log" &
slurmd -D -N localhost 2> "$D/node.log" &
for _ in $(seq 30); do
  [ "$(sinfo -h -o %t 2> /dev/null)" = idle ] && break
  sleep 1
done
"$@"
