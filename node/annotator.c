#include "node/annotator.h"

#include "base/clock.h"
#include "base/log.h"
#include "node/stop.h"

#include <stdio.h>
#include <sys/random.h>

/* Repeats a patch in case the Node was recreated. The server ignores a patch that changes nothing. */
#define REPEAT_UNCHANGED HOUR
#define FIRST_RETRY (SECOND / 2)
#define LONGEST_RETRY (5 * MINUTE)
#define ONCE_TIMEOUT (20 * SECOND)
#define FIRST_WINDOW (10 * SECOND)
#define PMU_KEY "oci-perf/pmu"
#define SUMMARY_KEY "oci-perf/summary"
enum { ATTEMPTS_ONCE = 5 };
/* The plugin's state may grow between two summaries. */
enum { PLUGIN_STATE_ROOM = 1024 };

/* Up to a fifth longer, so that nodes which started together drift apart. */
static uint64_t jittered(uint64_t duration)
{
    uint64_t random = 0;

    return duration + (getrandom(&random, sizeof random, GRND_NONBLOCK) > 0 ? random % (duration / 5 + 1) : 0);
}

static void describe_node(struct annotator *annotator)
{
    SCOPED_ARENA(arena);

    snprintf(annotator->wanted.pmu, sizeof annotator->wanted.pmu, "%s",
             abilities_annotation(&arena, annotator->abilities, annotator->tracker->config,
                                  annotator->plugin ? &annotator->plugin_state : NULL));
}

/* Returns whether the plugin has gained or lost its runtime. */
static bool update_plugin_state(struct annotator *annotator)
{
    bool was_connected = annotator->plugin_state.is_connected;

    if (annotator->plugin)
        annotator->plugin_state = plugin_state(annotator->plugin);
    return annotator->plugin_state.is_connected != was_connected;
}

static int summarize(struct annotator *annotator, struct error *error)
{
    SCOPED_ARENA(arena);

    describe_node(annotator);
    size_t room =
        ANNOTATIONS_ROOM - strlen(PMU_KEY) - strlen(SUMMARY_KEY) - strlen(annotator->wanted.pmu) - PLUGIN_STATE_ROOM;
    const char *summary = tracker_summarize(annotator->tracker, &arena, annotator->top, room, error);
    if (!summary)
        return -1;
    snprintf(annotator->wanted.summary, sizeof annotator->wanted.summary, "%s", summary);
    return 0;
}

/* Sends the patch. After a failure, schedules the next attempt. */
static enum api_result attempt(struct annotator *annotator, struct error *error)
{
    SCOPED_ARENA(arena);
    struct text patch = {.arena = &arena};
    struct json_writer writer = {.out = &patch};
    struct api_answer answer;

    put_object(&writer, NULL);
    put_object(&writer, "metadata");
    put_object(&writer, "annotations");
    put_string(&writer, PMU_KEY, annotator->removes ? NULL : annotator->wanted.pmu);
    if (annotator->removes || *annotator->wanted.summary)
        put_string(&writer, SUMMARY_KEY, annotator->removes ? NULL : annotator->wanted.summary);
    while (writer.depth)
        end_object(&writer);

    const char *node = annotator->api->node;
    const struct api_request request = {
        "PATCH",
        arena_printf(&arena, "/api/v1/nodes/%s", node),
        patch.bytes,
        arena_printf(&arena, "annotate Node \"%s\"", node),
        "this identity may not patch the Node; apply the shipped RBAC, or use the node's own kubelet identity",
        .if_missing = "there is no such Node; give its name with --node-name",
    };
    enum api_result result = api_call(&arena, annotator->api, &request, &answer, error);
    if (result == API_DONE) {
        annotator->sent = annotator->wanted;
        annotator->sent_at = monotonic_ns();
        annotator->next_attempt = annotator->failures = 0;
    } else {
        uint64_t first = result == API_PERMANENT ? MIN(annotator->interval_ns, 15 * SECOND) : FIRST_RETRY;
        uint64_t pause = MIN(first << MIN(annotator->failures, 10), LONGEST_RETRY);

        annotator->failures++;
        annotator->next_attempt = monotonic_ns() + jittered(MAX(pause, answer.retry_after_ns));
    }
    return result;
}

/* Nothing may have been counted before the plugin started, so the first window begins at its start. */
static void begin_first_window(struct annotator *annotator, uint64_t now)
{
    SCOPED_ARENA(scratch);

    tracker_summarize(annotator->tracker, &scratch, 0, ANNOTATIONS_ROOM, &(struct error){0});
    describe_node(annotator);
    annotator->next_attempt = now;
    annotator->next_summary = now + MIN(annotator->interval_ns, FIRST_WINDOW);
}

uint64_t annotator_step(struct annotator *annotator)
{
    uint64_t now = monotonic_ns();
    struct error error;

    /* Report a lost connection at once, or a node that counts nothing would look healthy for minutes. */
    if (update_plugin_state(annotator) && annotator->next_summary) {
        describe_node(annotator);
        annotator->next_attempt = annotator->next_attempt ?: now;
    }
    if (annotator->plugin && !annotator->next_summary)
        begin_first_window(annotator, now);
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

void annotator_repeat(struct annotator *annotator)
{
    if (annotator->sent_at && !annotator->next_attempt)
        annotator->next_attempt = monotonic_ns();
}

int annotator_once(struct annotator *annotator, struct error *error)
{
    uint64_t deadline = monotonic_ns() + ONCE_TIMEOUT;

    annotator->failures = 0;
    if (!annotator->removes && summarize(annotator, error) < 0)
        return -1;
    for (enum api_result result; (result = attempt(annotator, error)) != API_DONE;)
        if (result == API_PERMANENT || annotator->failures == ATTEMPTS_ONCE || annotator->next_attempt > deadline ||
            stop_wait(annotator->api->stop_fd, milliseconds_until(annotator->next_attempt)))
            return -1;
    return 0;
}
