#!/bin/bash
# Usage (from sandbox.ts only): isolate.sh STATE_DIR ENV_DIR CODE_DIR NODE_BINARY RUNTIME COMMAND...
# Runs as PID 1 of fresh user, network, mount, PID, UTS and IPC namespaces. Builds a private root in which
# STATE_DIR is the only writable path of the machine, drops every capability, and becomes COMMAND.
# A kubelet changes sysctls, cgroups, mounts and firewall rules wherever it can: never start one outside of this.
set -euo pipefail
if [ $$ != 1 ]; then
  echo "isolate.sh must be started by sandbox.ts" >&2
  exit 1
fi
STATE=$1 ENV=$2 CODE=$3 NODE=$4 RUNTIME=$5
shift 5
exec 3<&- # the user namespace, where sandbox.ts made it beforehand
ROOT=$STATE/root
HOST=$STATE/host # the part of the node's file system that tests can see

make_read_only() {
  mount -o remount,bind,ro "$1" # "bind": this mount only, never the file system under it
}

bind() { # SOURCE PATH_INSIDE
  if [ -d "$1" ]; then
    mkdir -p "$ROOT$2"
  elif [ ! -e "$ROOT$2" ]; then
    touch "$ROOT$2"
  fi
  mount --bind "$1" "$ROOT$2"
}

bind_read_only() {
  bind "$1" "$2"
  make_read_only "$ROOT$2"
}

write() { # FILE TEXT
  mkdir -p "${1%/*}"
  printf '%b\n' "$2" >"$1"
}

fake_proc() { # PATH_UNDER_PROC TEXT
  write "$ROOT/lab/proc/$1" "$2"
  bind "$ROOT/lab/proc/$1" "/proc/$1"
}

set_up_network() {
  hostname lab-node
  ip link set lo up
  ip addr add 192.0.2.1/32 dev lo # the kubelet refuses a loopback node IP; no route leaves this namespace
}

build_root() {
  mkdir -p "$ROOT" "$HOST"/{var/{lib/kubelet,log},run/containerd}
  mount -t tmpfs tmpfs "$ROOT"
  mkdir -p "$ROOT"/{proc,dev,etc,tmp,run,root,old,lab/bin,var}
  ln -s ../run "$ROOT/var/run"
  ln -s ../run "$HOST/var/run"
  for dir in /usr /bin /sbin /lib /lib64; do
    if [ -L $dir ]; then
      cp -P $dir "$ROOT$dir"
    elif [ -d $dir ]; then
      bind_read_only $dir $dir
    fi
  done
  bind_read_only "$CODE" /lab/src
  bind_read_only "$ENV" /lab/env
  bind_read_only "$NODE" /lab/bin/node
  bind "$STATE" /lab/state
  bind "$HOST/var/lib/kubelet" /var/lib/kubelet
  bind "$HOST/var/log" /var/log
  bind "$HOST/run/containerd" /run/containerd
  for device in null zero random urandom; do
    bind /dev/$device /dev/$device
  done
  ln -s null "$ROOT/dev/kmsg"
  write "$ROOT/etc/passwd" 'root:x:0:0::/root:/bin/sh'
  write "$ROOT/etc/hosts" '127.0.0.1 localhost lab-node'
  write "$ROOT/etc/nsswitch.conf" 'hosts: files'
  write "$ROOT/etc/machine-id" 00000000000000000000000000000001
  write "$ROOT/etc/os-release" 'PRETTY_NAME="podres lab"'
  write "$HOST/etc/hostname" lab-node
}

# /proc is read-only. The six sysctls a kubelet insists on are private files that already hold its values.
build_proc() {
  mount -t proc proc "$ROOT/proc"
  make_read_only "$ROOT/proc"
  fake_proc sys/vm/overcommit_memory 1
  fake_proc sys/vm/panic_on_oom 0
  fake_proc sys/kernel/panic 10
  fake_proc sys/kernel/panic_on_oops 1
  fake_proc sys/kernel/keys/root_maxkeys 1000000
  fake_proc sys/kernel/keys/root_maxbytes 25000000
  fake_proc swaps 'Filename Type Size Used Priority'
  fake_proc meminfo 'MemTotal: 16777216 kB\nMemFree: 16000000 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB'

  local boot_id=/proc/sys/kernel/random/boot_id
  write "$HOST$boot_id" 00000000-0000-0000-0000-000000000001
  bind "$HOST$boot_id" $boot_id
}

# /sys is made up: 2 NUMA nodes, each with 4 CPUs, 8 GiB and 256 huge pages of 2 MiB.
build_sys() {
  local cpus=/sys/devices/system/cpu nodes=/sys/devices/system/node cpuinfo=''
  mkdir -p "$HOST"/sys/{block,class/net,bus/cpu/devices,fs/cgroup}
  write "$HOST$cpus/online" 0-7
  write "$HOST$nodes/online" 0-1
  write "$HOST/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages" 512
  write "$HOST$nodes/node0/distance" '10 20'
  write "$HOST$nodes/node1/distance" '20 10'
  for node in 0 1; do
    local cpulist=$((node * 4))-$((node * 4 + 3))
    write "$HOST$nodes/node$node/cpulist" $cpulist
    write "$HOST$nodes/node$node/meminfo" "Node $node MemTotal: 8388608 kB"
    write "$HOST$nodes/node$node/hugepages/hugepages-2048kB/nr_hugepages" 256
    for core in 0 1 2 3; do
      local cpu=$((node * 4 + core))
      write "$HOST$cpus/cpu$cpu/online" 1
      write "$HOST$cpus/cpu$cpu/topology/core_id" $core
      write "$HOST$cpus/cpu$cpu/topology/physical_package_id" $node
      mkdir "$HOST$cpus/cpu$cpu/cache"
      ln -s ../../cpu/cpu$cpu "$HOST$nodes/node$node/"
      ln -s ../../../devices/system/cpu/cpu$cpu "$HOST/sys/bus/cpu/devices/"
      cpuinfo+="processor\t: $cpu\ncpu MHz\t\t: 2000.000\nphysical id\t: $node\ncore id\t\t: $core\n\n"
    done
  done
  fake_proc cpuinfo "$cpuinfo"
  bind_read_only "$HOST/sys" /sys
}

# Every made-up device is /dev/null under another name.
prepare_for_containers() {
  mkdir -p "$STATE/containerd" "$ROOT"/dev/{accel,dri,vfio,shm}
  bind "$STATE/containerd" /var/lib/containerd
  for device in full tty kfd kvm nvidiactl nvidia-uvm nvidia{0..10} accel/accel{0..3} dri/{card{0,1},renderD12{8,9}} \
    vfio/{vfio,40,41}; do
    bind /dev/null /dev/$device
  done
  write "$ROOT/etc/resolv.conf" ''
}

# The one program that keeps its capabilities. They count in this user namespace only, whose root owns nothing outside.
start_containerd() {
  local outside_id
  read -r _ outside_id _ </proc/self/uid_map
  if [ "$outside_id" = 0 ]; then
    echo "the lab's root is the machine's root: not starting containerd" >&2
    exit 1
  fi
  env -i AWS_EC2_METADATA_DISABLED=true PATH=/lab/env/containerd/usr/bin:/usr/bin:/bin \
    setpriv --no-new-privs unshare --mount --cgroup --propagation slave /lab/src/containerd/start.sh \
    </dev/null >>/lab/state/logs/containerd.log 2>&1 &
}

# The kubelet will not start without real cgroup mounts, so it gets a read-only view of them.
show_cgroups() {
  mount --rbind /sys/fs/cgroup "$ROOT/sys/fs/cgroup"
  for target in $(findmnt -Rrno TARGET "$ROOT/sys/fs/cgroup"); do
    make_read_only "$target"
  done
}

enter_root() {
  cd "$ROOT"
  pivot_root . old
  cd /
  umount -l /old
  mount --make-shared /var/lib/kubelet # or the kubelet tries to do it; the peer group is new and private to us
}

set_up_network
build_root
build_proc
build_sys
[ "$RUNTIME" != containerd ] || prepare_for_containers
show_cgroups
enter_root

if grep -E ' (cgroup2?|proc|sysfs) rw' /proc/mounts; then
  echo "a kernel file system is writable: not starting" >&2
  exit 1
fi

[ "$RUNTIME" != containerd ] || start_containerd

# Old kubelets ask the EC2 metadata service for registry credentials at start unless told not to.
exec setpriv --no-new-privs --bounding-set=-all --inh-caps=-all \
  env -i AWS_EC2_METADATA_DISABLED=true HOME=/root PATH=/lab/bin:/usr/bin:/bin "$@"
