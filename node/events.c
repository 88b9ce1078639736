#include "node/events.h"

#include "base/clock.h"
#include "base/log.h"
#include "node/lock.h"

#include <inttypes.h>
#include <stdio.h>

#define EVENT_INTERVAL (10 * SECOND)
#define REPEAT_INTERVAL (30 * MINUTE)
enum { BURST = 10, MOST_PENDING_IN_NAMESPACE = 8, HTTP_CONFLICT = 409, LONGEST_NAME_PREFIX = 200 };

static bool is_recent(const struct events *events, uint64_t key)
{
    for (size_t i = 0; i < MIN(events->added, REMEMBERED_EVENTS); i++)
        if (events->recent[i].key == key && monotonic_ns() - events->recent[i].added_ns < REPEAT_INTERVAL)
            return true;
    return false;
}

/* One tenant's mistake must not crowd out another's. */
static bool has_room(const struct events *events, const char *namespace)
{
    size_t own = 0;

    for (size_t i = 0; i < events->pending_count; i++)
        own += same(events->pending[i].namespace, namespace);
    return events->pending_count < MOST_PENDING_EVENTS && own < MOST_PENDING_IN_NAMESPACE;
}

void events_add(struct events *events, const struct report *skipped)
{
    SCOPED_ARENA(scratch);
    const struct container *container = &skipped->container;
    const char *name = report_title(&scratch, skipped), *reason = printable(&scratch, skipped->reason);

    if (!is_api_name(container->pod.namespace) || !is_api_name(container->pod.name))
        return;

    /* Only the start of the reason: the rest may hold a pid, which differs at each restart. */
    uint64_t key = hash_string(arena_printf(&scratch, "%s/%s/%s/%s/%.8s", container->pod.namespace, container->pod.name,
                                            container->pod.uid ?: "", name, reason));
    LOCK(&events->lock);
    if (is_recent(events, key) || !has_room(events, container->pod.namespace))
        return;
    events->recent[events->added++ % REMEMBERED_EVENTS] = (__typeof__(*events->recent)){key, monotonic_ns()};

    struct pod_event *event = &events->pending[events->pending_count++];
    event->key = key;
    snprintf(event->namespace, sizeof event->namespace, "%s", container->pod.namespace);
    snprintf(event->pod, sizeof event->pod, "%s", container->pod.name);
    snprintf(event->uid, sizeof event->uid, "%s", container->pod.uid ?: "");
    snprintf(event->message, sizeof event->message, "Container %.63s is not counted: %s", name, reason);
}

static bool take_next(struct events *events, struct pod_event *event)
{
    LOCK(&events->lock);
    uint64_t now = monotonic_ns(), rate_limit = MAX(events->rate_limit_ns, now) + EVENT_INTERVAL;

    if (!events->pending_count || rate_limit > now + BURST * EVENT_INTERVAL)
        return false;
    events->rate_limit_ns = rate_limit;
    *event = events->pending[0];
    memmove(events->pending, events->pending + 1, --events->pending_count * sizeof *event);
    return true;
}

/* The name holds the key, so that the server refuses a duplicate for as long as it keeps the first Event. */
static const char *event_name(struct arena *arena, const struct pod_event *event)
{
    size_t length = strnlen(event->pod, LONGEST_NAME_PREFIX);

    while (length > 1 && strchr(".-", event->pod[length - 1]))
        length--;
    return arena_printf(arena, "%.*s.%016" PRIx64, (int)length, event->pod, event->key);
}

static const char *encode(struct arena *arena, const struct pod_event *event, const char *node)
{
    const char *now = time_format(arena, clock_ns(CLOCK_REALTIME));
    struct text json = {.arena = arena};
    struct json_writer writer = {.out = &json};

    put_object(&writer, NULL);
    put_object(&writer, "metadata");
    put_string(&writer, "name", event_name(arena, event));
    end_object(&writer);
    put_object(&writer, "involvedObject");
    put_string(&writer, "apiVersion", "v1");
    put_string(&writer, "kind", "Pod");
    put_string(&writer, "namespace", event->namespace);
    put_string(&writer, "name", event->pod);
    put_string(&writer, "uid", event->uid);
    end_object(&writer);
    put_object(&writer, "source");
    put_string(&writer, "component", "oci-perf");
    put_string(&writer, "host", node);
    end_object(&writer);
    put_string(&writer, "type", "Warning");
    put_string(&writer, "reason", "NotCounted");
    put_string(&writer, "message", event->message);
    put_string(&writer, "firstTimestamp", now);
    put_string(&writer, "lastTimestamp", now);
    put_u64(&writer, "count", 1);
    end_object(&writer);
    return json.bytes;
}

void events_send(struct events *events)
{
    for (struct pod_event event; take_next(events, &event);) {
        SCOPED_ARENA(arena);
        const struct api_request request = {"POST",
                                            arena_printf(&arena, "/api/v1/namespaces/%s/events", event.namespace),
                                            encode(&arena, &event, events->api->node),
                                            "leave an Event on that pod",
                                            "this identity may not create Events; apply the shipped RBAC",
                                            .if_missing = "its namespace is gone"};
        struct api_answer answer;
        struct error error;

        log_notice("pod %s/%s: %s", event.namespace, event.pod, event.message);
        if (api_call(&arena, events->api, &request, &answer, &error) == API_DONE || answer.status == HTTP_CONFLICT)
            continue;
        log_warning("%s", error.message);
        return; /* a server that does not answer must not hold up the agent for each of them */
    }
}
