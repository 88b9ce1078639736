# shellcheck shell=bash
# A copy of this machine for `setup` and `doctor`: a mount namespace whose /etc, /usr/share, /var/lib and /run are its own.

# Sets HOST, the way to its files.
host_open() {
    mkdir -p "$LAB"/host/{etc,usr/share,etc.work,usr/share.work,bin}
    # shellcheck disable=SC2016
    serve unshare --mount sh -ec 'for dir in etc usr/share; do
            mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$0/$dir,workdir=$0/$dir.work" "/$dir"
        done
        mount -t tmpfs tmpfs /var/lib
        mount -t tmpfs tmpfs /run
        rm -rf /etc/crio /etc/cdi /etc/oci-perf /etc/containers/oci /etc/containers/containers.conf* /usr/share/containers/oci
        touch "$0/is-up"
        exec sleep 900' "$LAB/host"
    HOST_PID=$!
    disown
    HOST=/proc/$HOST_PID/root
    eventually test -e "$LAB/host/is-up"
}

on_host() { nsenter --mount --target "$HOST_PID" env -C "$LAB" PATH="$LAB/host/bin:$PATH" "$@" 3>&-; }

# put PATH [LINE...]: one of its files, from those lines or else from standard input.
put() {
    on_host mkdir -p "$(dirname "$1")"
    if [ $# = 1 ]; then cat; else printf '%s\n' "${@:2}"; fi >"$HOST$1"
}

# What a package installs: the hook's file for containers that opt in.
put_packages_file() { put /usr/share/containers/oci/hooks.d/oci-perf.json <"$LAB/hooks.d/oci-perf.json"; }

# Its "podman" has the lab's store and cgroup, and finds hooks by itself.
host_with_podman() {
    needs_podman
    host_open
    install /dev/stdin "$LAB/host/bin/podman" <<END
#!/bin/sh
[ "\$1" != create ] || { shift; set -- create --cgroup-parent /$PARENT "\$@"; }
exec $(type -P podman) ${PODMAN[*]:1} "\$@"
END
}

# host_run NAME [VARIABLE=VALUE...]: a container that asks for nothing.
host_run() { on_host "${@:2}" podman run --rm --name "$1" "${RUN_OPTIONS[@]}" "$IMAGE" /workload; }

# finds CHECK STATUS PATTERN [WORD...]: see has_finding. The words go before oci-perf.
finds() { on_host "${@:4}" oci-perf doctor --json | has_finding "$1" "$2" "$3"; }
