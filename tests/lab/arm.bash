# shellcheck shell=bash
# The emulated Arm machine, for its tests and for the benchmark of many CPUs.

# arm_build INIT DIRECTORY: the programs for arm64, and an initramfs in that directory that runs the script.
arm_build() {
    local build=$BIN/arm64 tree=$2/tree
    local programs=("$build"/{oci-perf-hook,oci-perf,oci-perf-symbolizer,workload,stopwatch})
    ARM_IMAGES=$("$ROOT/tests/lab/images.sh" arm) ARM_INITRD=$2/initrd
    MAKEFLAGS='' make -s -j"$(nproc)" -C "$ROOT" BUILD="$build" CC=aarch64-linux-gnu-gcc STATIC=1 WERROR=1 \
        CPPFLAGS="-idirafter $ARM_IMAGES/root/usr/include" LDFLAGS="-L$ARM_IMAGES/root/usr/lib/aarch64-linux-gnu" \
        BPF_LIBS='-static -lbpf -lelf -lz -lzstd' CLI_LIBS='-static -lyajl_s -lbpf -lelf -lz -lzstd -lseccomp -lm' \
        SYMBOLIZER_LIBS='-static -ldw -lelf -lz -lzstd -lbz2 -llzma -liberty -lcap -lseccomp' "${programs[@]}"
    install -D -s --strip-program aarch64-linux-gnu-strip -t "$tree/bin" "${programs[@]}"
    cp "$(find "$ARM_IMAGES/root" -name busybox -type f -executable | head -1)" "$tree/bin"
    cp "$ROOT/tests/lab/random-tree.sh" "$tree/bin"
    aarch64-linux-gnu-gcc -O2 -g -fomit-frame-pointer -fno-ipa-icf -static -pthread -o "$tree/bin/known" "$ROOT/tests/stacks/programs/known.c"
    ln -s busybox "$tree/bin/sh"
    install "$1" "$tree/init"
    (cd "$tree" && find . | cpio --quiet -o -H newc) >"$ARM_INITRD"
}

# arm_boot KERNEL_ARGUMENTS [QEMU_OPTION...]
arm_boot() {
    timeout 900 qemu-system-aarch64 -accel tcg -M virt -cpu cortex-a57 -smp 2 -m 512 -nographic -nic none -no-reboot \
        -kernel "$ARM_IMAGES/kernel" -initrd "$ARM_INITRD" -append "quiet loglevel=0 panic=-1 $1" "${@:2}" </dev/null | tr -d '\r'
}

# The same with a clock that counts instructions, one to a nanosecond.
arm_boot_exact() { arm_boot "$@" -icount shift=0,sleep=off; }
