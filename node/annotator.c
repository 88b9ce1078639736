#include "node/annotator.h"

#include "base/clock.h"
#include "base/log.h"

#include <poll.h>
#include <stdio.h>
#include <sys/random.h>

/* In case the Node was made anew. The server stores and announces nothing for a patch that changes nothing. */
#define REPEAT_UNCHANGED HOUR
#define FIRST_RETRY (SECOND / 2)
#define LONGEST_RETRY (5 * MINUTE)
#define ONCE_TIMEOUT (20 * SECOND)
enum { ATTEMPTS_ONCE = 5 };

/* Up to a fifth longer, so that nodes which started together drift apart. */
static uint64_t jittered(uint64_t duration)
{
    uint64_t random = 0;

    return duration + (getrandom(&random, sizeof random, GRND_NONBLOCK) > 0 ? random % (duration / 5 + 1) : 0);
}

static int summarize(struct annotator *annotator, struct error *error)
{
    SCOPED_ARENA(arena);
    const char *pmu = abilities_annotation(&arena, annotator->abilities, annotator->tracker->config);
    size_t room = ANNOTATIONS_ROOM -
                  strlen("oci-perf/pmu"
                         "oci-perf/summary") -
                  strlen(pmu);
    const char *summary = tracker_summarize(annotator->tracker, &arena, annotator->top, room, error);

    if (!summary)
        return -1;
    snprintf(annotator->wanted.pmu, sizeof annotator->wanted.pmu, "%s", pmu);
    snprintf(annotator->wanted.summary, sizeof annotator->wanted.summary, "%s", summary);
    return 0;
}

/* After a failure, sets when to try again. */
static enum api_result attempt(struct annotator *annotator, struct error *error)
{
    SCOPED_ARENA(arena);
    struct text patch = {.arena = &arena};
    struct json_writer writer = {.out = &patch};
    uint64_t asked;

    put_object(&writer, NULL);
    put_object(&writer, "metadata");
    put_object(&writer, "annotations");
    put_string(&writer, "oci-perf/pmu", annotator->removes ? NULL : annotator->wanted.pmu);
    put_string(&writer, "oci-perf/summary", annotator->removes ? NULL : annotator->wanted.summary);
    while (writer.depth)
        end_object(&writer);

    enum api_result result = api_patch_node(&annotator->api, patch.bytes, &asked, error);
    if (result == API_DONE) {
        annotator->sent = annotator->wanted;
        annotator->sent_at = monotonic_ns();
        annotator->next_attempt = annotator->failures = 0;
    } else {
        uint64_t first = result == API_LASTING ? MIN(annotator->interval_ns, 15 * SECOND) : FIRST_RETRY;
        uint64_t pause = MIN(first << MIN(annotator->failures, 10), LONGEST_RETRY);

        annotator->failures++;
        annotator->next_attempt = monotonic_ns() + jittered(MAX(pause, asked));
    }
    return result;
}

uint64_t annotator_step(struct annotator *annotator)
{
    uint64_t now = monotonic_ns();
    struct error error;

    if (now >= annotator->next_summary) {
        annotator->next_summary = now + jittered(annotator->interval_ns);
        if (summarize(annotator, &error) < 0)
            log_warning("%s", error.message);
        else if (!annotator->next_attempt &&
                 (!same(annotator->sent.pmu, annotator->wanted.pmu) || now - annotator->sent_at > REPEAT_UNCHANGED ||
                  summaries_differ(annotator->sent.summary, annotator->wanted.summary)))
            annotator->next_attempt = now;
    }
    if (annotator->next_attempt && now >= annotator->next_attempt && attempt(annotator, &error) != API_DONE) {
        tracker_count_patch_failure(annotator->tracker);
        log_warning("%s; trying again in %d s", error.message,
                    (milliseconds_until(annotator->next_attempt) + 999) / 1000);
    }
    return MIN(annotator->next_summary, annotator->next_attempt ?: UINT64_MAX);
}

int annotator_once(struct annotator *annotator, struct error *error)
{
    uint64_t deadline = monotonic_ns() + ONCE_TIMEOUT;

    if (!annotator->removes && summarize(annotator, error) < 0)
        return -1;
    for (enum api_result result; (result = attempt(annotator, error)) != API_DONE;)
        if (result == API_LASTING || annotator->failures == ATTEMPTS_ONCE || annotator->next_attempt > deadline ||
            poll(&(struct pollfd){annotator->api.stop_fd, POLLIN, 0}, 1, milliseconds_until(annotator->next_attempt)) !=
                0)
            return -1;
    return 0;
}
