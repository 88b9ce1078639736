# shellcheck shell=bash
# The sys/ and proc/ of machines that are not at hand, for --sysroot. They are constructed, and hold only what the tests
# need. Each has four CPUs and the NMI watchdog on.

# on MACHINE ARGUMENT...: oci-perf on that machine, whose tree is made at the first use.
on() {
    local TREE=$LAB/machines/$1
    [ -d "$TREE" ] || "machine_$1"
    oci-perf --sysroot "$TREE" "${@:2}"
}

# files DIRECTORY PATH=CONTENTS...
files() {
    local file path
    for file in "${@:2}"; do
        path=$TREE/$1/${file%%=*}
        [ -d "${path%/*}" ] || mkdir -p "${path%/*}"
        echo "${file#*=}" >"$path"
    done
}

pmu() { files "sys/bus/event_source/devices/$1" "${@:2}"; }
cpus() { files sys/devices/system/cpu "$@"; }

any_machine() {
    cpus {possible,present,online}=0-3 smt/active=0
    files proc sys/kernel/nmi_watchdog=1
    pmu software type=1
}

# x86 VENDOR FAMILY MODEL STEPPING
x86() {
    any_machine
    printf 'processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nstepping\t: %d\n' "$@" >"$TREE/proc/cpuinfo"
    pmu msr type=13 format/event=config:0-63 events/tsc=event=0x00
}

# x86_core NAME PATH=CONTENTS...
x86_core() {
    pmu "$1" format/{event=config:0-7,umask=config:8-15,edge=config:18,inv=config:23,cmask=config:24-31} "${@:2}"
}

# A big core from Ice Lake on.
intel_core() {
    x86_core "$@" format/{offcore_rsp=config1:0-63,ldlat=config1:0-15,frontend=config1:0-23} \
        events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/slots=event=0x00,umask=0x4 \
        events/topdown-retiring=event=0x00,umask=0x80 events/topdown-bad-spec=event=0x00,umask=0x81 \
        events/topdown-fe-bound=event=0x00,umask=0x82 events/topdown-be-bound=event=0x00,umask=0x83
}

# Sapphire Rapids, with SMT and two memory controllers.
machine_server() {
    x86 GenuineIntel 6 0x8f 6
    cpus smt/active=1
    intel_core cpu type=4
    local n
    for n in 0 1; do
        pmu uncore_imc_$n type=2$n cpumask=0 format/{event=config:0-7,umask=config:8-15} \
            events/cas_count_read=event=0x05,umask=0xcf
    done
}

# intel_hybrid MODEL
intel_hybrid() {
    x86 GenuineIntel 6 "$1" 3
    intel_core cpu_core type=4 cpus=0-1
    x86_core cpu_atom type=10 cpus=2-3 events/topdown-{retiring=event=0xc2,bad-spec=event=0x73,fe-bound=event=0x71,be-bound=event=0x74}
}

# Alder Lake.
machine_hybrid() { intel_hybrid 0x9a; }
machine_meteorlake() { intel_hybrid 0xaa; }
machine_lunarlake() { intel_hybrid 0xbd; }
machine_icelake() { x86 GenuineIntel 6 0x6a 6 && intel_core cpu type=4; }
machine_cascadelake() { x86 GenuineIntel 6 0x55 7 && x86_core cpu type=4; }

# An event's code has twelve bits, of which the top four lie apart. CPU 2 is offline.
machine_zen4() {
    amd 25 0x61
    cpus online=0-1,3
}

# amd FAMILY MODEL
amd() {
    x86 AuthenticAMD "$1" "$2" 2
    x86_core cpu type=4 format/event=config:0-7,32-35
}

machine_zen3() { amd 25 0x21; }
machine_zen4_model_90() { amd 25 0x90; }
machine_zen6() { amd 26 0x50; }

# arm MIDR [SLOTS]: without those it is a guest, which KVM gives no stall_slot events.
arm() {
    any_machine
    cpus "cpu0/regs/identification/midr_el1=$1"
    pmu armv8_pmuv3_0 type=9 cpus=0-3 "caps/slots=${2:-0}" format/{event=config:0-15,long=config1:0} \
        events/{op_retired=event=0x003a,op_spec=event=0x003b,stall_frontend=event=0x0023,stall_backend=event=0x0024}
    [ -z "${2:-}" ] || pmu armv8_pmuv3_0 events/{ll_cache_rd=event=0x0036,ll_cache_miss_rd=event=0x0037} \
        events/{stall_slot=event=0x003f,stall_slot_backend=event=0x003d,stall_slot_frontend=event=0x003e}
}

# Neoverse V2, r0p2.
machine_neoverse() { arm 0x00000000410fd4f2 0x00000008; }
machine_neoverse_guest() { arm 0x00000000410fd4f2; }
machine_neoverse_v1() { arm 0x00000000411fd401 0x00000008; }
machine_neoverse_n2_r0p0() { arm 0x00000000410fd490 0x00000005; }
machine_neoverse_v3() { arm 0x00000000410fd841 0x0000000a; }
machine_cortex_a72() { arm 0x00000000410fd083; }

# A Haswell, so four counters, with an invented PMU whose fields are in pieces.
machine_split() {
    x86 GenuineIntel 6 0x3c 3
    x86_core cpu type=4
    pmu mosaic type=42 format/ends=config:0-3,60-63 format/flag=config:8 format/middle=config:16-23 \
        format/comb=config1:1,3,5,7 format/top=config1:63 format/port=config2:4-7,32-35 \
        events/heat=middle=0x21,comb=3 events/heat.scale=0.5 events/heat.unit=Joules 'events/traffic=middle=2,port=?'
}
