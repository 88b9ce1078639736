/* The hook's command line. */
#pragma once

#include "base/error.h"

enum stage { STAGE_BY_STATUS, STAGE_PRESTART, STAGE_POSTSTOP };

struct options {
    const char *config, *config_json, *profile, *series, *host, *attribution_dir; /* each NULL unless it is given */
    uint64_t timeout_ns;
    bool opt_in, verbose;
    enum stage stage;
    const char *answer; /* for --help and --version: what to print instead of doing anything */
};

/* After a mistake, `options` still holds all that was understood. */
int options_parse(int count, char **arguments, struct options *options, struct error *error);
