/* Counts known workloads through each backend, as a container would be counted. */
#pragma once

#include "config/config.h"
#include "pmu/machine.h"
#include "selftest/checks.h"

struct tested_backend {
    const char *name;
    const char *problem; /* why the backend does not work here, or NULL */
};

struct selftest {
    LIST(struct tested_backend) backends;
    test_result_list results; /* by backend */
    uint64_t duration_ns;
};

/* Fills in `selftest` from the machine's arena. Fails if the child dies or the fd `interrupter` becomes readable. */
int selftest_run(struct machine *machine, const struct config *config, int interrupter, struct selftest *selftest,
                 struct error *error);
