/* The values that built-in events and metrics must have for known workloads, and the verdicts on measured values. */
#pragma once

#include "model/report.h"
#include "selftest/subject.h"

/* What a known answer's bounds are multiplied by: nothing, the workload's steps, or its steps per second. */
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
    double more_steps; /* raises the upper bound, for the cost of starting and ending the workload */
};

/* Events and metrics, as lists with commas, that are few enough for a PMU to count at once. */
struct event_trial {
    const char *events, *metrics;
    bool needs_pmu;
    const struct known_answer *answers; /* ends with an entry that has no name */
};

/* Ends with an entry whose `events` is NULL. */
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
/* Compares `report`, which covers only the workload, with `answer`. `steps` is NULL if the workload did not run. */
struct test_result answer_judge(const struct known_answer *answer, const struct report *report, const char *pmu,
                                const struct steps *steps);
