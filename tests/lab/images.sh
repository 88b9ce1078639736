#!/bin/bash
# Fetches or builds what the virtual machines and the cluster start from, once, and prints the directory that holds it.
#   images.sh arm       Debian's arm64 kernel, busybox and the libraries that the programs link
#   images.sh kernels   arm64 kernels of other Debian releases: 5.10 and 6.12
#   images.sh headers   the headers of Debian 11's libraries, which are older than RHEL 9's
#   images.sh systemd   a Debian root file system with systemd, podman, crun and runc
#   images.sh trixie    the root file system of a Kubernetes node, with containerd 1.7 and Docker 26; "sid" has later ones
set -euo pipefail

cache=${OCI_PERF_LAB_CACHE:-${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/oci-perf-lab}

mirror() {
    # shellcheck disable=SC2016 # apt's own variable
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1
}

# unpack DIRECTORY ARCHITECTURE SUITE PACKAGE...: into DIRECTORY/root. An empty suite is this machine's, and "kernel"
# stands for the suite's cloud kernel.
unpack() {
    local dir=$1 architecture=$2 suite=$3 kernel deb
    local apt=(-oAPT::Architecture="$architecture" -oAPT::Architectures="$architecture" -oDir::State::Lists="$dir/lists"
        -oDir::State::status="$dir/status" -oDir::Cache="$dir/debs" -oAPT::Sandbox::User=root)
    shift 3
    mkdir -p "$dir"/{lists/partial,debs,root}
    : >"$dir/status"
    if [ -n "$suite" ]; then
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(mirror) $suite main" >"$dir/debs/sources"
        apt+=(-oDir::Etc::SourceList="$dir/debs/sources" -oDir::Etc::SourceParts=-)
    fi
    apt-get "${apt[@]}" -qq update
    kernel=$(apt-cache "${apt[@]}" depends "linux-image-cloud-$architecture" | awk '/Depends: linux-image/ {print $2; exit}')
    (cd "$dir/debs" && apt-get "${apt[@]}" -qq download "${@/#kernel/$kernel}")
    for deb in "$dir"/debs/*.deb; do
        dpkg-deb -x "$deb" "$dir/root"
    done
    rm -rf "$dir"/{lists,debs,status,root/lib/modules,root/usr/lib/modules}
}

build_arm() {
    unpack "$1" arm64 '' kernel busybox-static libyajl-dev libcap-dev libseccomp-dev libbpf-dev libelf-dev zlib1g-dev libzstd-dev \
        libdw-dev libbz2-dev liblzma-dev libiberty-dev
    mv "$1"/root/boot/vmlinuz-* "$1/kernel"
}

build_kernels() {
    unpack "$1" arm64 bullseye kernel
    mv "$1"/root/boot/vmlinuz-5.10.* "$1/5.10"
    unpack "$1" arm64 trixie kernel
    mv "$1"/root/boot/vmlinuz-6.12.* "$1/6.12"
    rm -rf "$1/root"
}

build_headers() {
    unpack "$1" "$(dpkg --print-architecture)" bullseye libc6-dev libyajl-dev libcap-dev libseccomp-dev libcurl4-openssl-dev \
        libyaml-dev libmicrohttpd-dev libdw-dev libelf-dev
}

build_systemd() {
    local dir=$1 suite source sources=()
    local packages=systemd-sysv,dbus,udev,podman,crun,runc,conmon,catatonit,linux-image-cloud-amd64,jq,procps
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    for source in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
        [ ! -s "$source" ] || sources+=("$source")
    done
    mmdebstrap --quiet --variant=apt --include="$packages,libbpf1,libdw1,libyajl2,libcurl4,libyaml-0-2,libmicrohttpd12,libprotobuf-c1" \
        --aptopt="$(apt-config dump | grep -i '^Acquire::https\?::' || echo '#')" "$suite" "$dir/root" "${sources[@]}"
    cp "$dir"/root/boot/vmlinuz-* "$dir/kernel"
    cp "$dir"/root/boot/initrd.img-* "$dir/initrd"
    install -m 644 "$(dirname "$0")/job.service" "$dir/root/etc/systemd/system/"
    ln -s ../job.service "$dir/root/etc/systemd/system/multi-user.target.wants/"
    mke2fs -q -t ext4 -d "$dir/root" "$dir/disk" 3G
    rm -rf "$dir/root"
}

# build_node SUITE DIRECTORY
build_node() {
    local packages=containerd,runc,containernetworking-plugins,iproute2,iptables,busybox-static,openssl,curl,mount,procps,catatonit
    packages+=,docker.io,docker-cli,libyajl2,libbpf1,libdw1t64
    # It mounts /dev, /proc and /sys in the tree.
    unshare --mount mmdebstrap --quiet --variant=apt --include="$packages" --dpkgopt=force-unsafe-io \
        --aptopt="$(apt-config dump | grep -iE '^Acquire::(https?::|Check-)' || echo '#')" \
        --keyring=/usr/share/keyrings/debian-archive-keyring.gpg "$1" "$2/root" "deb $(mirror) $1 main"
}

build_trixie() { build_node trixie "$1"; }
build_sid() { build_node sid "$1"; }

# The name follows the recipe, so that a changed recipe is built again.
dir=$cache/$1-$(cat "$0" "$(dirname "$0")/job.service" | cksum | cut -d' ' -f1)
if [ ! -d "$dir" ]; then
    rm -rf "${cache:?}/$1"-*
    mkdir -p "$dir.new"
    "build_$1" "$dir.new" >&2
    mv "$dir.new" "$dir"
fi
echo "$dir"
