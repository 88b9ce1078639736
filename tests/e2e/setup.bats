#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# `setup`, its undoing and removal, and what `doctor` says of each. containerd's daemon is in tests/kubernetes.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/doctor.bash
. "$BATS_TEST_DIRNAME/../lab/doctor.bash"
# shellcheck source=tests/lab/host.bash
. "$BATS_TEST_DIRNAME/../lab/host.bash"

SYSTEM=/usr/share/containers/oci/hooks.d
LOCAL=/etc/containers/oci/hooks.d
CRI='plugins."io.containerd.grpc.v1.cri".containerd'

toml() { python3 -c 'import json, sys, tomllib; json.dump(tomllib.load(sys.stdin.buffer), sys.stdout)'; }
# The runtimes as containerd itself understands its files.
runtimes() { on_host containerd config dump | toml | jq '.plugins[] | .containerd.runtimes? // empty'; }

host_with_containerd() {
    needs containerd ctr python3
    host_open
    on_host rm -rf /etc/containerd
}

# CRI-O is in no distribution. This one answers nothing, so its files are read.
host_with_crio() {
    needs_podman
    host_open
    ln -s /bin/false "$LAB/host/bin/crio"
    ln -s /bin/false "$LAB/host/bin/podman" # or doctor would try this machine's
    put_packages_file
}

@test "what setup writes makes podman count, doctor proves it and leaves nothing, and it can be undone" {
    host_with_podman
    finds podman warning 'no file names the hook'
    put $LOCAL/oci-perf.json '{"version": "1.0.0", "mine": 1}'
    on_host oci-perf setup podman
    finds podman ok 'containers with an annotation.*a trial container was counted'
    on_host oci-perf setup podman --always
    finds podman ok 'every container; a trial container was counted'
    [ -z "$(on_host podman ps --all --quiet)$(find "$LAB/reports" "$LAB/run" -mindepth 1 -not -name .retention)" ]
    on_host oci-perf doctor --json --no-trial | has_finding podman ok 'every container; null'
    host_run unasked
    expect unasked '.run.outcome == "complete"'
    echo '{,' >"$OCI_PERF_CONFIG"
    run -1 on_host oci-perf setup podman
    on_host oci-perf setup --undo
    [ "$(cat "$HOST$LOCAL/oci-perf.json")" = '{"version": "1.0.0", "mine": 1}' ]
    [ -z "$(on_host find /etc/containers /var/lib/oci-perf -type f -name '*oci-perf.conf')" ]
}

is_loaded() { oci-perf shared status --json | holds ".loaded == $1"; }

@test "setup --always turns on the shared backend and says so, unless that is declined; doctor then recommends it" {
    needs_bpf
    host_with_podman
    on_host oci-perf setup podman --always --no-shared
    is_loaded false
    finds 'shared backend' warning 'would make starts and switches cheaper: every container'
    run -0 on_host oci-perf setup podman crio --always
    contains "$output" 'Turned on the shared backend'
    contains "$output" 'your own "perf stat"'
    contains "$output" '"oci-perf sweep" every minute'
    contains "$(on_host oci-perf setup podman --always --no-shared)" 'The shared backend stays on'
    finds 'shared backend' ok 'loaded for profile default'
    host_run unasked
    expect unasked '.run.backend == "shared" and .run.outcome == "complete"'
    on_host oci-perf setup crio --undo
    is_loaded true
    on_host oci-perf setup --undo
    is_loaded false
    [ -z "$(on_host find /var/lib/oci-perf/setup -type f)" ]
}

@test "setup leaves alone a load that is not its own, and says why where there can be none" {
    host_with_podman
    run -0 on_host oci-perf setup podman --always
    contains "$output" 'so each container gets a keeper: '
    on_host oci-perf doctor --json --no-trial | holds 'all(.findings[]; .check != "shared backend")'
    on_host mkdir "$LAB/bpf"
    on_host mount -t bpf bpf "$LAB/bpf"
    for profile in default software; do
        on_host oci-perf shared start --replace --profile $profile
        on_host oci-perf setup podman --always
        on_host oci-perf setup --undo
        on_host oci-perf shared status --json | holds ".profile == \"$profile\""
    done
    on_host oci-perf shared stop
}

@test "doctor is not ok when podman calls a hook that then counts nothing, or does not call it" {
    host_with_podman
    on_host oci-perf setup podman
    edit_hook() { jq "$1" "$LAB/hooks.d/oci-perf.json" | put $LOCAL/oci-perf.json; }
    edit_hook '.hook.args += ["--mistyped"]'
    finds podman problem 'a trial container was not counted.*--mistyped'
    has_stored 0
    mkdir "$LAB/other" && ln -s /bin/true "$LAB/other/oci-perf-hook"
    edit_hook ".hook.path = \"$LAB/other/oci-perf-hook\""
    finds podman problem 'a trial container left no report'
    edit_hook '.hook.args += ["--profile", "absent"]'
    finds podman problem '--profile absent'
    edit_hook '.stages = ["poststop"]'
    finds podman problem 'lacks the stage prestart'
    edit_hook '.when = {always: true, hasBindMounts: true}'
    finds podman warning 'a "when" of its own'
    edit_hook '.hook.path = "/absent/oci-perf-hook"'
    finds podman problem 'skipped in silence'
    echo '{,' >"$LAB/other.json"
    edit_hook ".hook.args = [\"oci-perf-hook\", \"--config=$LAB/other.json\"]"
    finds podman problem 'skips every container.*other.json:1:2'
    edit_hook '.hook.args = ["oci-perf-hook"]'
    on_host oci-perf doctor --json --no-trial | holds 'any(.findings[]; .message | test("under podman the hook has another configuration"))'
    put_packages_file
    edit_hook '.hook.path = "/bin/true"'
    finds podman warning 'no file names the hook'

    edit_hook .
    for file in $'\xef\xbb\xbf'"$(cat "$HOST$LOCAL/oci-perf.json")" "$(jq '.stages = ["early"]' "$HOST$LOCAL/oci-perf.json")"; do
        put $LOCAL/other.json "$file"
        run ! host_run refused
        finds podman problem 'other.json is malformed'
    done
}

@test "setup podman --always takes effect under CONTAINERS_CONF, whose file keeps its mode and its owner's changes" {
    host_with_podman
    put_packages_file
    local conf=CONTAINERS_CONF=$LAB/link.conf number=0 before
    ln -s named.conf "$LAB/link.conf"
    for before in '[containers]\n' "[engine] # mine\r\n\"hooks_dir\" = [ # ]\r\n '$LOCAL/',\r\n  \"$SYSTEM\"]\r\nstop_timeout = 3\r\n" \
        'engine.stop_timeout = 3\n'; do
        printf '%b' "$before" | install -m 600 /dev/stdin "$LAB/named.conf"
        finds podman ok 'containers with an annotation' "$conf" sh -c 'exec "$@" --no-trial' -
        on_host "$conf" oci-perf setup podman --always
        host_run "under-$((++number))" "$conf"
        expect "under-$number" '.run.outcome == "complete"'
        [ "$(stat -c %a "$LAB/named.conf")" = 600 ]
        on_host oci-perf setup --undo
        cmp "$LAB/link.conf" <(printf '%b' "$before")
    done
    : >"$LAB/named.conf"
    on_host "$conf" oci-perf setup podman --always
    host_run without
    expect without '.run.outcome == "complete"'
    echo 'stop_timeout = 4' >>"$LAB/named.conf"
    on_host oci-perf setup --undo
    toml <"$LAB/named.conf" | holds '. == {engine: {stop_timeout: 4}}'
    run -1 on_host CONTAINERS_CONF=/dev/null oci-perf setup podman --always
    contains "$output" "needs hooks_dir = [\"$SYSTEM\", \"$LOCAL\"]"
}

@test "podman build counts each RUN step under --always, with no name, and none by --annotation" {
    host_with_podman
    put_packages_file
    mkdir "$LAB/context"
    printf 'FROM %s\nRUN ["/workload", "faults", "3000"]\n' "$IMAGE" >"$LAB/context/Containerfile"
    build() { on_host podman build --no-cache "${RUN_OPTIONS[@]}" --cgroup-parent "/$PARENT/step" "$@" context; }
    build --annotation oci-perf/profile=default
    has_stored 0
    on_host oci-perf setup podman --always
    build
    eventually has_stored 1
    oci-perf export | holds '.[0] | (.container | (.id | startswith("buildah-")) and .name == null and .image == null) and
        (own("page-faults") | near(3025; 0.01))'
}

@test "what setup writes can be read by rootless podman whatever the umask, and doctor names a drop-in that cannot" {
    host_with_podman
    on_host sh -c 'umask 077 && oci-perf setup podman'
    on_host test -f /etc/containers/containers.conf.d/50-oci-perf.conf
    [ -z "$(on_host find /etc/containers/containers.conf.d /etc/containers/oci -not -perm -o=r)" ]
    on_host chmod 750 /etc/containers/containers.conf.d
    on_host oci-perf doctor --json --no-trial | holds 'any(.findings[]; .status == "warning" and (.message | test("rootless podman fail")))'
}

@test "doctor names a hooks_dir that was listed after setup, and that its drop-in hides" {
    host_with_podman
    on_host oci-perf setup podman
    put /etc/containers/containers.conf.d/10-site.conf '[engine]' 'hooks_dir = ["/opt/mine"]'
    on_host oci-perf doctor --json --no-trial | holds 'any(.findings[]; .status == "warning" and (.message | test("no hook in /opt/mine runs")))'
    on_host oci-perf setup --undo
    on_host oci-perf setup podman
    on_host oci-perf doctor --json --no-trial | holds 'all(.findings[] | select(.check == "podman"); .status == "ok")'
}

@test "setup outranks a later drop-in, and brings no other hook into effect" {
    host_with_podman
    put_packages_file
    put /etc/containers/containers.conf.d/99-site.conf '[engine]' "hooks_dir = ['/opt/a, \"b\"', '$SYSTEM']"
    put $LOCAL/broken.json '{'
    on_host oci-perf setup podman --always
    host_run unasked
    expect unasked '.run.outcome == "complete"'
    toml <"$HOST/etc/containers/containers.conf.d/zz-oci-perf.conf" |
        holds ".engine.hooks_dir == [\"/opt/a, \\\"b\\\"\", \"$SYSTEM\", \"/etc/oci-perf/hooks.d\"]"
    on_host oci-perf setup --undo
    [ -z "$(on_host find /etc/containers /etc/oci-perf /var/lib/oci-perf -type f -name '*oci-perf*')" ]
}

@test "setup crio --always prevails where /usr/share is listed last, and doctor sees when CRI-O has not read that" {
    host_with_crio
    put /etc/crio/crio.conf '[crio.image]' 'hooks_dir = ["/in/another/table"]'
    put /etc/crio/crio.conf.d/99/default '[crio]' "runtime.hooks_dir = [" "  '$LOCAL', '/run/containers/oci/hooks.d', # '/no'" "  '$SYSTEM'," ']'
    finds crio ok "$SYSTEM/oci-perf.json counts containers with an annotation"
    cp /bin/sh "$LAB/crio"
    start_crio() { serve nsenter --mount --target "$HOST_PID" "$LAB/crio" -c 'sleep 900 & echo $! >>$0; wait' "$LAB/servers" -c /etc/crio/crio.conf "$@"; }
    start_crio
    local daemon=$!
    sleep 0.05
    on_host oci-perf setup crio --always
    toml <"$HOST/etc/crio/crio.conf.d/zz-oci-perf.conf" |
        holds ".crio.runtime.hooks_dir == [\"/run/containers/oci/hooks.d\", \"$SYSTEM\", \"$LOCAL\"]"
    finds crio warning 'not been restarted since /etc/crio/crio.conf.d/zz-oci-perf.conf changed'
    kill $daemon
    start_crio
    daemon=$!
    eventually finds crio ok "$LOCAL/oci-perf.json counts every container"
    kill $daemon
    start_crio --hooks-dir $LOCAL,$SYSTEM
    daemon=$!
    eventually finds crio ok "$SYSTEM/oci-perf.json counts containers with an annotation"
    run -1 on_host oci-perf setup crio --always
    contains "$output" "--hooks-dir=$LOCAL"
    kill $daemon
    put /etc/crio/crio.conf '[crio.runtime]' 'hooks_dir = /bare'
    finds crio problem 'crio.conf: line 2: .*needs quotes'

    # What CRI-O prints comes before its files.
    rm "$LAB/host/bin/crio"
    printf '#!/bin/sh\nprintf "[crio]\\n[crio.runtime]\\nhooks_dir = [\\n\\t\\"/printed\\",\\n]\\n"\n' | install /dev/stdin "$LAB/host/bin/crio"
    finds crio warning 'no file names the hook in /printed;'
}

@test "under --root, setup reads the image's files and can be undone; podman takes the CDI spec too" {
    needs_podman
    mkdir -p "$LAB/image/etc/crio"
    printf '\xef\xbb\xbf[crio.runtime]\r\nhooks_dir = ["/opt/hooks"]\r\n' >"$LAB/image/etc/crio/crio.conf"
    oci-perf setup crio docker --root "$LAB/image"
    grep -Fx "hooks_dir = [\"/opt/hooks\", \"$LOCAL\"]" "$LAB/image/etc/crio/crio.conf.d/50-oci-perf.conf"
    host_open
    on_host oci-perf setup docker --print | cmp - <(cat "$LAB/image/etc/cdi/oci-perf.json")
    put /etc/cdi/oci-perf.json <"$LAB/image/etc/cdi/oci-perf.json"
    on_host "${PODMAN[@]}" run --rm --name device --device oci-perf/profile=software "${RUN_OPTIONS[@]}" "$IMAGE" /workload
    expect device '.run.profile == "software" and .run.outcome == "complete"'
    oci-perf setup --undo --root "$LAB/image"
    [ "$(find "$LAB/image" -type f)" = "$LAB/image/etc/crio/crio.conf" ]
}

@test "the advice for containerd can be pasted into each kind of file, and keeps what its runtimes had" {
    host_with_containerd
    local file
    for file in absent '' 'oom_score = 1' "$(printf 'version = 2\n[plugins]\n  [plugins."io.containerd.grpc.v1.cri".cni]\n bin_dir = "/b"')"; do
        on_host rm -f /etc/containerd/config.toml
        [ "$file" = absent ] || put /etc/containerd/config.toml "$file"
        run -0 on_host oci-perf setup containerd
        contains "$output" 'Add to the end of /etc/containerd/config.toml'
        advised_lines <<<"$output" >>"$HOST/etc/containerd/config.toml"
        runtimes | holds '.runc | .runtime_type == "io.containerd.runc.v2" and .pod_annotations == ["oci-perf/*"] and
            .base_runtime_spec == "/etc/containerd/oci-perf-base.json"'
    done
    finds containerd ok 'once it runs'

    on_host ctr oci spec | jq '.process.rlimits[0].soft = 77' | put /etc/containerd/mine.json
    put /etc/containerd/config.toml 'version = 2' 'imports = ["conf.d/site.toml"]' "[$CRI.runtimes.overridden]"
    put /etc/containerd/conf.d/site.toml "[$CRI.runtimes.runc]" "runtime_type = 'io.containerd.runc.v2'" "pod_annotations = ['*']" \
        "[$CRI.runtimes.\"a.b\"]" 'runtime_type = "io.containerd.other.v1"' 'base_runtime_spec = "/etc/containerd/mine.json"'
    run -0 on_host oci-perf setup containerd
    contains "$output" "In /etc/containerd/conf.d/site.toml, the table at line 1 needs"
    contains "$output" "the table at line 4 needs"
    diff <(advised_lines <<<"$output" | sed 's/^ *//') - <<END
[$CRI.runtimes.runc]
base_runtime_spec = "/etc/containerd/oci-perf-base.json"
pod_annotations = ["*", "oci-perf/*"]
[$CRI.runtimes."a.b"]
base_runtime_spec = "/etc/containerd/oci-perf-base-a-b.json"
pod_annotations = ["oci-perf/*"]
END
    holds '.process.rlimits[0].soft == 77 and (.hooks.createRuntime | length == 1)' <"$HOST/etc/containerd/oci-perf-base-a-b.json"
    holds '.process.rlimits == null' <"$HOST/etc/containerd/oci-perf-base.json"
}

@test "doctor names each way in which containerd's configuration counts nothing, or would stop pods" {
    host_with_containerd
    on_host oci-perf setup containerd
    local type='runtime_type = "io.containerd.runc.v2"' spec='base_runtime_spec = "/etc/containerd/oci-perf-base.json"'
    with() { put /etc/containerd/config.toml 'version = 2' "[$CRI.runtimes.runc]" "$@"; }
    with "$spec" 'pod_annotations = ["oci-perf/*"]'
    finds containerd problem 'no pod of the runtime runc can start.*no runtime_type'
    contains "$(on_host oci-perf setup containerd)" "$type"
    with "$type" "$spec"
    finds containerd problem 'no pod of the runtime runc can opt in'
    with "$type" "$spec" 'pod_annotations = ["*"]'
    finds containerd problem 'can opt in'
    on_host oci-perf setup containerd --always
    finds containerd warning 'are counted, but cannot choose a profile or opt out'
    with "$type" "$spec" 'pod_annotations = ["*/*"]' "[$CRI.runtimes.second]" "$type"
    finds containerd warning 'pods of the runtime second are not counted'
    with "$type" 'base_runtime_spec = "/absent.json"'
    finds containerd problem 'can start.*/absent.json'
    with "$type" "$type"
    finds containerd problem 'config dump. fails'
    put /etc/containerd/config.toml 'disabled_plugins = ["cri"]'
    finds containerd warning 'CRI is disabled'
}

@test "--undo keeps a base spec that any of containerd's files names, less the hook" {
    host_with_containerd
    local spec=/etc/containerd/oci-perf-base.json file
    put /etc/containerd/config.toml 'version = 2' 'imports = ["/etc/elsewhere/*.toml"]' "# base_runtime_spec = \"$spec\""
    for file in /etc/containerd/conf.d/site.toml /etc/elsewhere/site.toml; do
        on_host oci-perf setup containerd | advised_lines | put $file
        run -0 on_host oci-perf setup --undo
        contains "$output" "$spec stays, since $file names it"
        holds '.ociVersion and ([.hooks[][]] == [])' <"$HOST$spec"
        rm "$HOST$file"
    done
    on_host oci-perf setup --undo
    [ -z "$(on_host find /etc/containerd /var/lib/oci-perf /run -type f -name '*oci-perf*')" ]
}

# bats test_tags=plain
@test "make uninstall undoes the set-up, and leaves a stand-in only where an engine may call the hook unguarded" {
    host_with_containerd
    local prefix=$LAB/prefix
    install_and_set_up() {
        install -D -t "$prefix/bin" "$BIN"/oci-perf{,-hook}
        on_host "$prefix/bin/oci-perf" setup crio containerd --always | advised_lines | put /etc/containerd/config.toml
    }
    uninstall() { on_host MAKEFLAGS= make -s -C "$ROOT" uninstall PREFIX="$prefix"; }
    install_and_set_up
    uninstall
    [ -z "$(on_host find "$prefix" /etc/crio /etc/containers/oci -type f)" ]

    # As the first release wrote it, and as containerd remembers it after setup has run again.
    jq --arg hook "$prefix/bin/oci-perf-hook" '.hooks.createRuntime = [{path: $hook, args: ["oci-perf-hook", "--opt-in"]}]' \
        "$HOST/etc/containerd/oci-perf-base.json" >"$LAB/old.json"
    put /etc/containerd/oci-perf-base.json <"$LAB/old.json"
    install -D -t "$prefix/bin" "$BIN"/oci-perf{,-hook}
    finds containerd ok 'pods with an annotation'
    on_host oci-perf setup containerd
    holds '.hooks.createRuntime | length == 1' <"$HOST/etc/containerd/oci-perf-base.json"
    uninstall
    [ "$(ls "$prefix/bin")" = oci-perf-hook ]
    (set -o pipefail && head -c 1M /dev/zero | env -i "$prefix/bin/oci-perf-hook" --opt-in)
}

@test "a container that was created with the hook can be deleted after the hook has gone" {
    host_with_crio
    install -D -t "$LAB/prefix" "$BIN"/oci-perf{,-hook}
    local call
    on_host "$LAB/prefix/oci-perf" setup crio podman
    mapfile -t call < <(jq -r '.hook | .path, .args[1:][]' "$HOST$LOCAL/oci-perf.json")
    finds crio ok 'containers with an annotation'
    rm "$LAB/prefix/oci-perf-hook"
    finds crio problem "names $LAB/prefix/oci-perf-hook, which is missing"
    on_host oci-perf setup --undo
    (set -o pipefail && head -c 1M /dev/zero | env -i PATH=/usr/bin "${call[@]}")
    [ ! -e "$HOST/run/oci-perf-hook.stand-in" ]

    # The package's own file calls the hook directly.
    jq '{hooks: {poststop: [.hook]}}' "$ROOT/hooks.d/oci-perf.json" | put /run/crun/app/config.json
    on_host oci-perf setup --undo
    [ -e "$HOST/run/oci-perf-hook.stand-in" ]
}
