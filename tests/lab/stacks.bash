# shellcheck shell=bash
# Real programs in containers, for the tests and benchmarks of stacks. Call podman_open first.

PROGRAMS=$ROOT/tests/stacks/programs
# Python writes perf maps from 3.12 on. scripts/install-dependencies puts it there.
PYTHON_PREFIX=$LAB_CACHE/python
NATIVE=localhost/native:1

# build_c DIRECTORY NAME...: as a distribution would, without frame pointers; but with debug data, and
# without merging equal functions.
build_c() {
    local name
    mkdir -p "$1"
    for name in "${@:2}"; do cc -O2 -g -fomit-frame-pointer -fno-ipa-icf -pthread -o "$1/$name" "$PROGRAMS/$name.c"; done
}

# add_libraries ROOT PROGRAM...: copies the shared libraries that the programs need into that root file system.
add_libraries() { ldd "${@:2}" | grep -o '/[^ ]*lib[^ :]* ' | sort -u | xargs cp -L --parents -t "$1"; }

# import_native PROGRAM...: an image that holds those programs in /, with busybox and their libraries.
import_native() {
    make_rootfs "$LAB/native"
    cp "$@" "$LAB/native"
    add_libraries "$LAB/native" "$@"
    tar -C "$LAB/native" -c . | podman import --quiet - "$NATIVE" >/dev/null
}

# import_host [IMPORT_OPTION...]: sets HOST to the arguments of "run" for a container with this machine's programs.
import_host() {
    local link
    mkdir -p "$LAB"/host/{usr,etc,app} && install -d -m 1777 "$LAB/host/tmp"
    for link in bin lib lib64; do ln -sfn "usr/$link" "$LAB/host/$link"; done
    cp -a /etc/alternatives /etc/passwd /etc/group "$LAB/host/etc"
    find /etc -maxdepth 1 -name 'java-*' -exec cp -a -t "$LAB/host/etc" {} +
    tar -C "$LAB/host" -c . | podman import --quiet "$@" - localhost/host:1 >/dev/null
    mkdir -p "$LAB/app"
    HOST="-v /usr:/usr:ro -v $LAB/app:/app:ro localhost/host:1"
    [ ! -d "$PYTHON_PREFIX" ] || HOST="-v $PYTHON_PREFIX:/opt/python:ro $HOST"
}

# open_network: two network namespaces, for a server at 10.0.0.7 and for the containers, whose RUN_OPTIONS it changes.
open_network() {
    local name
    for name in server client; do
        touch "$LAB/$name.net"
        unshare --net="$LAB/$name.net" true
    done
    in_network client ip link add to-server type veth peer name to-client netns "$LAB/server.net"
    in_network client sh -c 'ip address add 10.0.0.1/24 dev to-server && ip link set to-server up && ip link set lo up'
    in_network server sh -c 'ip address add 10.0.0.7/24 dev to-client && ip link set to-client up && ip link set lo up'
    RUN_OPTIONS=("${RUN_OPTIONS[@]/#none/ns:$LAB/client.net}" -e SERVER=10.0.0.7)
}

in_network() { nsenter --net="$LAB/$1.net" "${@:2}"; }

# start_server KNOWN: that program of known.c answers on port 5432, outside the containers.
start_server() {
    SERVER=10.0.0.7 serve nsenter --net="$LAB/server.net" "$1" serve 0 >"$LAB/server.log"
    eventually grep -q ready "$LAB/server.log"
}

# record OPTION... -- RUN_ARGUMENT...: runs a container with --stacks, and prints its report.
record() {
    local options=()
    while [ "$1" != -- ]; do options+=("$1") && shift; done
    (cd "$LAB" && exec oci-perf run --podman "${PODMAN[*]}" --stacks "${options[@]}" -o "$LAB/recorded.json" -- \
        --rm "${RUN_OPTIONS[@]}" "${@:2}" >&2 3>&-)
    cat "$LAB/recorded.json"
}
