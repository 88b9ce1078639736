/* The files through which each engine finds the hook. */
#pragma once

#include "cli/cli.h"

#define SYSTEM_HOOKS "/usr/share/containers/oci/hooks.d"
#define LOCAL_HOOKS "/etc/containers/oci/hooks.d"
/* Of two files with one name, an engine takes only that of the later directory. */
#define HOOK_FILE "oci-perf.json"
#define CONTAINERD_BASE_SPEC "/etc/containerd/oci-perf-base.json"
#define CDI_KIND "oci-perf/profile"

struct hook_call {
    const char *path;
    strings arguments; /* after the program's name */
    strings environment;
};

/* With the configuration in use, and for a rootless user the variables that lead to its directories. */
int hook_call_make(struct cli *cli, struct hook_call *call);

struct text hooks_d_file(struct arena *arena, const struct hook_call *call, bool always);
/* The spec with the hook added, or for a NULL call taken out. */
struct text base_spec_file(struct arena *arena, const struct json *spec, const struct hook_call *call);
/* A device for each profile. */
struct text cdi_file(struct arena *arena, const struct hook_call *call, profile_list profiles);

/* The hooks_dir that the last of some TOML files and their drop-in directories sets; none if none does. */
strings configured_hook_dirs(struct arena *arena, strings paths);
/* Where podman looks for hooks. */
strings podman_hook_dirs(struct arena *arena, bool rootless);
