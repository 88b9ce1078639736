/* Parses the command line of oci-perf-hook. */
#pragma once

#include "base/error.h"

enum stage { STAGE_BY_STATUS, STAGE_PRESTART, STAGE_POSTSTOP };

struct options {
    const char *config, *config_json, *profile, *series, *host, *attribution_dir, *recorder_dir; /* NULL unless given */
    uint64_t timeout_ns;
    bool opt_in, verbose;
    enum stage stage;
    const char *answer; /* for --help and --version: what to print instead of doing anything */
};

/* Fails for an unknown or invalid argument, but still stores every valid argument in `options`. */
int options_parse(int count, char **arguments, struct options *options, struct error *error);
