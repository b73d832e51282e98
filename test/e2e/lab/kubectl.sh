#!/bin/bash
# Usage: kubectl.sh PID STATE_DIR ARG...
# Runs the real kubectl in the sandbox whose PID 1 is PID. It sees none of the machine's files or variables.
set -euo pipefail
PID=$1 STATE=$2
shift 2

# The PID of a lab that has died may since have gone to another process.
if ! [ "/proc/$PID/root/lab/state" -ef "$STATE" ]; then
  echo "the lab is not running" >&2
  exit 1
fi

args=()
use_kubeconfig() { # The caller's file is out of sight in the sandbox, so kubectl gets a copy.
  local copy
  copy=$(mktemp "$STATE/kubeconfig.XXXXXX")
  cat -- "$1" >"$copy"
  chown --reference="$STATE" "$copy"
  args+=("--kubeconfig=/lab/state/${copy##*/}")
}
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in
    --kubeconfig) use_kubeconfig "$2"; shift ;;
    --kubeconfig=*) use_kubeconfig "${1#*=}" ;;
    -f) [ "$2" = - ] || exec <"$2"; args+=(-f -); shift ;; # That file is out of sight too.
    *) args+=("$1") ;;
  esac
  shift
done

# A lab with containerd belongs to another user, whom kubectl has to become.
as=()
[ ! -O "$STATE" ] || as=(--preserve-credentials)

# nsenter forks and forwards no signal. --pdeathsig ends kubectl when the caller kills this process.
exec nsenter --target "$PID" --user --net --mount --pid "${as[@]}" \
  setpriv --no-new-privs --bounding-set=-all --inh-caps=-all --pdeathsig=KILL \
  env -i HOME=/root KUBECONFIG=/lab/state/kubeconfig /lab/env/kubectl/bin/kubectl "${args[@]}" "$@"
