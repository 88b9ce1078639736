#!/bin/bash
# Runs in the systemd VM, from the package as a user installs it. Prints "RESULT NAME JSON" lines for systemd.bats.
export PATH=/usr/sbin:/usr/bin
result() { echo "RESULT $1 $(jq -c .)"; }
say() { jq -Rs . | result "$1"; }
runs() { oci-perf export --name "$1" | result "$1"; }
until_true() { for _ in $(seq 200); do "$@" && return; sleep 0.3; done; }
OPTIONS=(--annotation oci-perf/profile=default --network none --rootfs "$PWD/rootfs")
start() { podman run --name "$1" "${OPTIONS[@]}" "${@:2}" >/dev/null; }
# Options go before the root file system.
start_with() { podman run --name "$1" "${@:3}" "${OPTIONS[@]}" /bin/sh -c "$2" >/dev/null; }

dpkg -i oci-perf_*.deb oci-perf-node_*.deb >/dev/null
start_with first 'exec /workload faults 5000' --rm
runs first

# shellcheck source=tests/vm/totals-job.sh
. ./totals-job.sh

echo '{"profiles": {"default": {"events": "syscalls:sys_enter_getpgid,syscalls:sys_enter_getppid,task-clock"}}}' >/etc/oci-perf/config.json
podman --runtime runc run --rm --name runc "${OPTIONS[@]}" /workload getppid 1000
runs runc
start_with policy 'exec /workload getppid 1000 exit 1' --restart on-failure:1
has_two_runs() { [ "$(oci-perf export --name policy | jq 'map(select(.run.outcome != "running")) | length')" = 2 ]; }
until_true has_two_runs
runs policy

start_with long 'exec /workload getppid 1000 pause' -d
podman exec long /workload getppid 5000
grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' "/proc/$(pgrep -n oci-perf-keeper)/status" | say sandbox
dpkg -i oci-perf_*.deb >/dev/null
podman restart -t 0 long >/dev/null
has_counted() { [ "$(oci-perf show --json "$1" | jq '.events[1].value >= 1000')" = true ]; }
until_true has_counted long
podman kill long >/dev/null
podman wait long >/dev/null
runs long

oci-perf setup podman --always --no-shared >/dev/null
podman pod create --name shop --network none | say pod-id
podman run --rm --pod shop --name member --rootfs "$PWD/rootfs" /workload getppid 1000
oci-perf export | jq 'map(.container | select(.name // "" | test("member|infra")))' | result pod
oci-perf doctor --json | result doctor

tar -C rootfs -c . | podman import --quiet - localhost/app:1 >/dev/null
jq -n '{apiVersion: "v1", kind: "Pod", metadata: {name: "web", annotations: {"oci-perf/profile": "software"}}, spec: {restartPolicy: "Never",
    containers: [{name: "app", image: "localhost/app:1", imagePullPolicy: "Never", command: ["/workload"]}]}}' >pod.yaml
podman kube play --network none pod.yaml >/dev/null
oci-perf export | jq 'map(select(.container.name // "" | test("^web-|infra")))' | result kube

# Debian's kernel is at perf_event_paranoid=3.
systemd-run -q --unit denied sleep 600
with_perfmon() { setpriv --bounding-set -sys_admin "$@"; }
echo "{\"id\": \"denied\", \"pid\": $(systemctl show -P MainPID denied)}" | with_perfmon oci-perf-hook 2>/dev/null
oci-perf show --json denied | result denied
with_perfmon oci-perf doctor --json --no-trial | result doctor-denied

mkdir bundle
(cd bundle && crun spec)
jq --arg root "$PWD/rootfs" '[{path: "/usr/bin/oci-perf-hook"}] as $call | .hooks = {prestart: $call, poststop: $call} | .root.path = $root |
    .process.terminal = false | .process.args = ["/workload", "getppid", "1000"]' bundle/config.json >spec
mv spec bundle/config.json
timeout 60 crun run --bundle bundle foreground && oci-perf show --json foreground | result foreground

as_service() {
    systemd-run -q --unit "$1" -p Type=notify -p NotifyAccess=all -p Delegate=yes -p KillMode=mixed -p TimeoutStopSec=20 \
        -p ExecStop="/usr/bin/podman rm -f -t 0 $1" podman run -d --name "$1" --cgroups split --sdnotify conmon "${OPTIONS[@]}" /workload getppid 1000 pause
    until_true has_counted "$1"
}
as_service service
systemctl stop service
runs service

units() { systemctl is-enabled oci-perf-shared oci-perf-sweep.timer && systemctl is-active oci-perf-shared; }
oci-perf setup podman --always >/dev/null
units | say units-on
start_with shared 'exec /workload getppid 1000 pause' -d
until_true has_counted shared
find /sys/fs/bpf/oci-perf -name '*call' -printf '%f\n' | sort | say call-programs
(exec 3<>/dev/tcp/127.0.0.1/9753 && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && grep 'events_total.*"shared".*getppid' <&3) | say agent
systemctl reload oci-perf-shared
oci-perf setup podman --undo >/dev/null
units | say units-off
runs shared
systemctl start oci-perf-sweep && systemctl is-enabled oci-perf-sweep.timer | say sweep

start_with shutdown 'exec /workload getppid 1000 pause' -d
until_true has_counted shutdown
# The CDI spec of the first release, whose call fails a container once the hook is gone.
oci-perf setup docker --print 2>/dev/null | jq '.devices[].containerEdits.hooks[] |= (.path = .args[3] | .args |= .[3:])' |
    install -D /dev/stdin /etc/cdi/oci-perf.json
dpkg -r oci-perf-node oci-perf >/dev/null
{ /usr/bin/oci-perf-hook </dev/null && grep -c oci-perf-hook /etc/cdi/oci-perf.json; find /etc/containers -name '*oci-perf*'; } | say leftovers
podman run --rm --device oci-perf/profile=default "${OPTIONS[@]}" /workload say started | say removed
systemctl poweroff
