# shellcheck shell=bash
# What the bats files share.

bats_require_minimum_version 1.8.0
# shellcheck source=tests/lab/lab.bash
. "$(dirname "${BASH_SOURCE[0]}")/lab.bash"

CALLS=syscalls:sys_enter_getppid
export CALLS

setup() {
    [ "$(id -u)" = 0 ] || skip "needs root"
    lab_open
    ACCOUNT=$LAB/account
    [ -z "${LAB_CPU_WEIGHT:-}" ] || make_weighted "$(controller_dir cpu)" "$LAB_CPU_WEIGHT"
}

teardown() { lab_close; }

needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

needs_podman() {
    needs podman runc conmon busybox
    podman_open
}

needs_bpf() {
    [[ -e /sys/kernel/btf/vmlinux && -e $CGROUP_MOUNT/cgroup.controllers ]] || skip "needs BTF, and perf_event on cgroup v2"
    mount_bpf
}

# load_with EVENTS ['"key": value, ...']: the shared backend.
load_with() {
    needs_bpf
    profile "$@"
    oci-perf shared start
}

# under_each_backend COMMAND...: the cgroup backend, then the shared one, whose name is in BACKEND.
under_each_backend() {
    needs_bpf
    for BACKEND in cgroup shared; do
        [ $BACKEND = cgroup ] || oci-perf shared start
        "$@"
    done
}

# A run whose container has made 100 calls that a checkpoint holds, and will make 50 more. Sets KEEPER.
halfway() {
    profile $CALLS
    create app getppid 100 pause getppid 50
    prestart app
    release app
    eventually expect app '.events[0].value == 100'
    KEEPER=$(keeper_of app)
    export KEEPER
}

# holds JQ_OPTION... EXPRESSION: about the JSON on standard input.
holds() {
    local input
    input=$(cat)
    # shellcheck disable=SC2016
    local words='def event($name): first(.events[] | select(.name == $name)) // error("no event \($name)");
        def metric($name): first(.metrics[] | select(.name == $name)) // error("no metric \($name)");
        def resource($name): first(.resources[] | select(.name == $name)) // error("no resource \($name)");
        def own($name): event($name) | .value - .setup;
        def waited($behind): [.waits[] | select(.behind == $behind or .name == $behind).wait_ns] | add // 0;
        def function($name): first(.functions[] | select(.name == $name)) // error("no function \($name)");
        def table($name): first(.tables[] | select(.name == $name)) // error("no table \($name)");
        def slept(condition): [.sleeps[] | select(condition).wait_ns] | add // 0;
        def near($true; $share): type == "number" and ((. - $true) | fabs) <= $true * $share;'
    [ "$(jq "${@:1:$#-1}" "$words ${*: -1}" <<<"$input")" = true ] || {
        echo "not true: ${*: -1}" >&2
        tr -s ' \n' ' ' <<<"${input:0:12000}" >&2
        return 1
    }
}

# About the output of random-tree.sh, on standard input.
is_right_for_tree() {
    local input wrong
    input=$(cat)
    wrong=$(jq -c -f "$ROOT/tests/lab/random-tree.jq" <<<"$input")
    [ "$wrong" = '[]' ] || {
        echo "wrong: $wrong" >&2
        jq -c '.truth, (.report | .container.id, .resources[], .limits, .findings)' <<<"$input" >&2
        return 1
    }
}

report() { oci-perf show --format json "$1"; }
expect() { report "$1" | holds "$2"; }
value() { report "$1" | jq --arg name "$2" 'first(.events[] | select(.name == $name)).value'; }
stored() { find "$LAB/reports" -name '*.json' 2>/dev/null | wc -l; }
has_stored() { [ "$(stored)" = "$1" ]; }
no_keepers() { ! pgrep -f -- "^$HOOK --config $LAB/"; }
has_logged() { podman logs "$1" | grep "$2"; }
nothing_left() { [ -z "$(ls -A "$LAB/run")" ] && eventually no_keepers; }
is_sandboxed() { grep -q '^Seccomp:\s*2' "/proc/$1/status"; }

# accounted KEY: its sum over what workloads wrote with the steps "mark ... account $ACCOUNT".
accounted() { jq -es --arg key "$1" 'map(.[$key]) | add' "$ACCOUNT"; }

contains() {
    [[ $1 == *"$2"* ]] || {
        echo "expected \"$2\" in: $1" >&2
        return 1
    }
}

# start_agent OPTION...: sets AGENT and AGENT_ADDRESS.
start_agent() {
    AGENT_ADDRESS=127.0.0.1:$(free_port)
    serve oci-perf-node --config "$LAB/config.json" --listen "$AGENT_ADDRESS" "$@" 2>"$LAB/agent.log"
    AGENT=$!
    export AGENT
    eventually curl -sf "http://$AGENT_ADDRESS/healthz"
}

# side STEP...: a side of "compare" that runs the workload.
side() { echo "${RUN_OPTIONS[*]} $IMAGE /workload $*"; }
# counting_side SCRIPT: a side that runs a script, which has no single quote. In it, $run is the run's number, from 1.
counting_side() {
    mkdir -p "$LAB/state"
    echo "-v $LAB/state:/s ${RUN_OPTIONS[*]} $IMAGE sh -c 'echo >>/s/runs; run=\$(busybox wc -l </s/runs); $1'"
}
compare_with_stacks() { (cd "$LAB" && exec oci-perf compare --podman "${PODMAN[*]}" "$@" 3>&-); }
compare() { compare_with_stacks --no-stacks "$@"; }
# run_workload OPTION... -- STEP...: under "oci-perf run".
run_workload() {
    local options=()
    while [ "$1" != -- ]; do options+=("$1") && shift; done
    (cd "$LAB" && exec oci-perf run --podman "${PODMAN[*]}" "${options[@]}" -- --rm "${RUN_OPTIONS[@]}" "$IMAGE" /workload "${@:2}" 3>&-)
}
