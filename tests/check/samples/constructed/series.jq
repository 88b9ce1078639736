# Constructed repeats of one busy thread. The arguments are their durations in milliseconds. $name names the job. If
# $side is not empty, they are that side of a "compare", in which the sides took turns. The series of such sides are
# consecutive numbers.
def two_digits: tostring | if length < 2 then "0" + . else . end;

$ARGS.positional | map(tonumber * 1e6 | round) | to_entries | map(
    .value as $ns | "\($name)-\(.key)" as $id | "2024-07-01T12:\(.key | two_digits)" as $minute | {
        schema: 1,
        container: {id: $id, name: $id, image: "example.org/\($name):1", pod: null},
        run: ({
            id: $id, outcome: "complete", reason: null, backend: "cgroup", profile: "default", cgroup: "/\($id)",
            started: "\($minute):00.000000Z", ended: "\($minute):01.000000Z", duration_ns: $ns,
            exit: {code: 0, signal: null}, series: "171983520000000000\($name | explode[0] % 8)", title: $name
        } + if $side == "" then {} else {side: $side, looks: 1} end),
        host: {name: "node-2", kernel: "6.12.0", cpu: "Constructed CPU"},
        events: [{
            name: "task-clock", status: "counted", value: $ns, raw: $ns, enabled_ns: $ns, running_ns: $ns, unit: "ns",
            group: null, reason: null
        }],
        metrics: []
    })
