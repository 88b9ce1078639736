/* An incident: a stretch of time in which one cause held a container back, or an OOM kill or a refused fork. */
#pragma once

#include "model/cause.h"

struct incident {
    enum cause cause;
    uint64_t started, ended; /* wall-clock time; `ended` is the latest reading's while it goes on */
    uint64_t duration_ns;    /* without any time in which the machine was suspended */
    uint64_t time_ns;        /* the elapsed time that was lost; 0 if that is not measured */
    bool goes_on;
    const char *message; /* may hold a neighbour's name, which is a tenant's text */
    struct remedy remedy;
    /* Only in a sum. Of several containers that one cause holds back now, it has the worst. */
    const char *container; /* whose incident it is, as POD/CONTAINER; a tenant's text */
    uint64_t others;       /* how many more containers the cause holds back */
};

typedef LIST(struct incident) incident_list;

struct incidents {
    bool are_known;
    const char *reason; /* why they are not known; NULL in a report that never has any, such as a mean */
    incident_list all;  /* the worst and the latest, oldest first */
    /* For a running container: what holds it back now, the worst first. Each covers at most the last minute. */
    bool knows_now;
    incident_list now;
};

/* The first with that cause, or NULL. */
const struct incident *incidents_find(incident_list incidents, enum cause cause);
/* The share of its duration, from 0 to 1, that the incident has lost. */
double incident_share(const struct incident *incident);
/* For qsort: the earliest start first; and kills before stalls, which go by their share of the time. */
int incidents_oldest_first(const void *a, const void *b);
int incidents_worst_first(const void *a, const void *b);
/* For a run that has ended: nothing goes on any longer. */
void incidents_end(struct incidents *incidents);
/* Replaces the lists and their strings with copies in the interner's arena. */
void incidents_intern(struct interner *interner, struct incidents *incidents);

/* Write and read the members "incidents", "incidents_reason" and "now" of a report. Strings point into `report`. */
void incidents_put(struct json_writer *writer, const struct incidents *incidents);
struct incidents incidents_get(struct arena *arena, const struct json *report);
