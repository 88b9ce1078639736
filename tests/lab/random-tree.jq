# What is wrong with the output of random-tree.sh, as a list. Each of its jobs runs alone.
.report as $report | (.truth.removed_early and $report.run.backend != "shared") as $may_lack |
(.truth | del(.removed_early)) as $tree |
def resource($name): first($report.resources[] | select(.name == $name));
def tightest($key): [$tree["", "/app"][$key] | values] | min;
def has($cause): any($report.findings[]; .cause == $cause);
# A keeper may come too late to a cgroup that is removed, and must then say so.
def is_between($least; $most): if .status == "incomplete" then $may_lack and .value <= $most else .value >= $least and .value <= $most end;
def equals($true): is_between($true; $true);

([$tree[].throttled] | add) as $all_throttled |
([$tree["/app/init", "/app/a", "/app/b/c"].throttled_by_any] | if all then add else null end) as $tasks_throttled |
([$tree[].kills] | add) as $kills | ([$tree[].refused] | add) as $refused |
{
  cpu_throttled: (resource("cpu_throttled") | is_between([$tree[].throttled] | max * 0.98; $all_throttled * 1.02 + 1e6) and
    (.status != "counted" or is_between(($tasks_throttled // $all_throttled) * 0.95 - 5e6; $all_throttled * 1.02 + 1e6))),
  cpu: ($tree["/app"].cpu as $cpu | resource("cpu_user") | .value += resource("cpu_system").value | is_between($cpu - 1e6; $cpu + 1e6)),
  oom_kills: (resource("oom_kills") | equals($kills)),
  pids_refused: (resource("pids_refused") | equals($refused)),
  memory_peak: (resource("memory_peak") | equals($tree["/app"].memory_peak)),
  limits: ($report.limits | [.cpus, .memory_bytes, .pids] == [(tightest("quota") | if . then . / 1e5 else . end), tightest("memory"), tightest("pids")]),
  findings: ($may_lack or (has("oom_kill") == ($kills > 0) and has("pids_limit") == ($refused > 0) and ($all_throttled > 0 or (has("cpu_limit") | not))))
} | to_entries | map(select(.value | not).key)
