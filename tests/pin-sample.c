/*
 * pin-sample SAMPLE DIRECTORY: pins the maps of a shared backend as an earlier release left them, with no program that
 * counts. SAMPLE holds "info", that map's one value, and "account", a key and then its value on each CPU, as the kernel
 * gave them. This file knows only what it takes to fit them to another number of CPUs.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { POSSIBLE_CPUS_AT = 20, ROOM = 1 << 20 };

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static size_t read_sample(const char *sample, const char *name, char *bytes)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", sample, name);
    FILE *file = fopen(path, "r");
    require(file != NULL, path);
    size_t size = fread(bytes, 1, ROOM, file);
    fclose(file);
    return size;
}

static void pin(int fd, const char *directory, const char *name)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", directory, name);
    require(bpf_obj_pin(fd, path) == 0, path);
}

int main(int count, char **arguments)
{
    static char info[ROOM], account[ROOM];
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    __u32 zero = 0, cpus_then, cpus_now = libbpf_num_possible_cpus();

    require(count == 3, "usage: pin-sample SAMPLE DIRECTORY");
    size_t info_size = read_sample(arguments[1], "info", info);
    size_t account_size = read_sample(arguments[1], "account", account);
    memcpy(&cpus_then, info + POSSIBLE_CPUS_AT, sizeof cpus_then);
    memcpy(info + POSSIBLE_CPUS_AT, &cpus_now, sizeof cpus_now);
    require(cpus_then > 0, "info");

    size_t value_size = (account_size - sizeof(__u64)) / cpus_then;
    int info_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "info", sizeof zero, info_size, 1, NULL);
    int accounts = bpf_map_create(BPF_MAP_TYPE_PERCPU_HASH, "accounts", sizeof(__u64), value_size, 16, NULL);
    int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "flush", "MIT", nothing, 2, NULL);
    require(bpf_map_update_elem(info_map, &zero, info, 0) == 0, "info");
    require(bpf_map_update_elem(accounts, account, account + sizeof(__u64), 0) == 0, "accounts");
    pin(program, arguments[2], "on_switch");
    pin(program, arguments[2], "on_move");
    pin(program, arguments[2], "flush");
    pin(info_map, arguments[2], "counters");
    pin(accounts, arguments[2], "accounts");
    pin(info_map, arguments[2], "info");
    return 0;
}
