/* What each built-in event and metric must read for a known workload, and the verdict on what it did read. */
#pragma once

#include "model/report.h"
#include "selftest/subject.h"

enum basis {
    BASIS_AS_IS,
    BASIS_PER_STEP,
    BASIS_STEPS_PER_SECOND,
};

struct known_answer {
    const char *name;
    enum work work;
    enum basis basis;
    double least, most;
    double more_steps; /* for what starting and ending the workload adds */
};

/* As many as a PMU counts at once. */
struct event_trial {
    const char *events, *metrics;
    bool needs_pmu;
    const struct known_answer *answers; /* the last has no name */
};

/* The last has no events. */
extern const struct event_trial trials[];

enum accuracy { ACCURACY_RIGHT, ACCURACY_WRONG, ACCURACY_READS_ZERO, ACCURACY_NOT_AVAILABLE };

struct test_result {
    const char *backend;
    const char *pmu; /* on a hybrid, that of the core that ran the workload; else NULL */
    const char *name;
    bool is_metric;
    enum work work;
    enum accuracy accuracy;
    double value, least, most; /* NaN where there is none */
    const char *unit;
    enum status status;
    const char *reason;
};
typedef LIST(struct test_result) test_result_list;

const char *accuracy_name(enum accuracy accuracy);
/* `report` is of the workload alone. `steps` is NULL if that was not run, since nothing could count it. */
struct test_result answer_judge(const struct known_answer *answer, const struct report *report, const char *pmu,
                                const struct steps *steps);
