#!/bin/sh
# kernel-totals.sh CORE CPU MEMORY PIDS: what the files of those four cgroup directories say, as JSON by resource.
# For the VMs too, so it needs no more than busybox.
keyed() { grep -sh . "$1" | awk -v key="$2" -v times="${3:-1}" '$1 ~ "^(" key ")$" {sum += $2} END {printf "%.0f", sum * times}'; }
pressure() { sed -n "s/^$2 .*total=//p" "$1" | awk '{printf "%.0f", $1 * 1000}'; }
disks() { grep -sh . "$1" | tr ' ' '\n' | awk -F= -v key="$2" '$1 == key {sum += $2} END {printf "%.0f", sum}'; }
throttling=$2/cpu.stat.local
[ -e "$throttling" ] || throttling=$2/cpu.stat
cat <<END
{"cpu": $(keyed "$1/cpu.stat" usage_usec 1000),
 "cpu_throttled": $(($(keyed "$throttling" throttled_usec 1000) + $(keyed "$throttling" throttled_time))),
 "cpu_pressure": $(pressure "$1/cpu.pressure" some), "cpu_starved": $(pressure "$1/cpu.pressure" full),
 "memory_pressure": $(pressure "$1/memory.pressure" some), "io_pressure": $(pressure "$1/io.pressure" some),
 "memory_peak": $(cat "$3/memory.peak" 2>/dev/null || cat "$3/memory.max_usage_in_bytes"),
 "memory_refaults": $(keyed "$3/memory.stat" 'workingset_refault_anon|workingset_refault_file'),
 "oom_kills": $(($(keyed "$3/memory.events" oom_kill) + $(keyed "$3/memory.oom_control" oom_kill))),
 "io_read": $(disks "$1/io.stat" rbytes), "io_written": $(disks "$1/io.stat" wbytes),
 "pids_peak": $(cat "$4/pids.peak")}
END
