#include "oci/state.h"

#include "base/clock.h"
#include "base/json_stream.h"
#include "base/json_writer.h"
#include "base/text.h"

#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum { MOST_UNDER_PREFIX = 4, LONGEST_SHOWN_KEY = 100, MOST_CONTAINER_PROFILES = 256, LONGEST_PROFILE_NAME = 256 };
/* One byte of a string may be written as six. */
enum { LONGEST_STRING = (LONGEST_ANNOTATION + 2) * 6 };

static const char *own_keys[] = {ANNOTATION_PROFILE, ANNOTATION_EVENTS, ANNOTATION_METRICS, ANNOTATION_WORKLOAD,
                                 ANNOTATION_REVISION};
#define OWN_KEYS ((strings){own_keys, LENGTH(own_keys)})

struct parser {
    struct arena *arena;
    strings keys;
    struct oci_state *state;
};

static size_t count_under(const struct oci_state *state, const char *prefix)
{
    size_t count = 0;

    each (annotation, state->annotations)
        count += starts_with(annotation->key, prefix);
    return count;
}

static void keep(struct parser *parser, const char *key, size_t longest_key, const char *value, size_t longest_value)
{
    *PUSH(parser->arena, &parser->state->annotations) = (struct annotation){
        arena_strndup(parser->arena, key, longest_key), arena_strndup(parser->arena, value, longest_value)};
}

/* A tenant may send any number of keys under a prefix. Only their presence matters, so a few are kept, without values.
 */
static void keep_key_under(struct parser *parser, const char *key, const char *prefix, size_t most)
{
    if (starts_with(key, prefix) && count_under(parser->state, prefix) < most)
        keep(parser, key, LONGEST_SHOWN_KEY, "", 0);
}

static void take_annotation(struct parser *parser, const char *key, const char *value)
{
    if (starts_with(key, ANNOTATION_PROFILE_OF)) {
        /* Every container's profile is kept, since this container's name may come in a later annotation. */
        if (count_under(parser->state, ANNOTATION_PROFILE_OF) < MOST_CONTAINER_PROFILES)
            keep(parser, key, LONGEST_SHOWN_KEY, value, LONGEST_PROFILE_NAME);
    } else if (strings_contain(OWN_KEYS, key) || strings_contain(parser->keys, key)) {
        keep(parser, key, strlen(key), value, LONGEST_ANNOTATION + 1);
    } else {
        if (starts_with(key, ANNOTATION_PREFIX))
            keep_key_under(parser, key, ANNOTATION_PREFIX,
                           MOST_UNDER_PREFIX + OWN_KEYS.count + count_under(parser->state, ANNOTATION_PROFILE_OF));
        each (wanted, parser->keys)
            if (ends_with(*wanted, "."))
                keep_key_under(parser, key, *wanted, MOST_UNDER_PREFIX);
    }
}

static void take_member(void *context, const char *parent, const struct json *member)
{
    struct parser *parser = context;
    struct oci_state *state = parser->state;
    const char *text = json_string(member);
    uint64_t pid;

    if (same(parent, "annotations") && text)
        take_annotation(parser, member->key, text);
    if (same(parent, "resources")) {
        state->resources.are_known = true;
        json_u64(member,
                 same(member->key, "cpuShares") ? &state->resources.cpu_shares : &state->resources.oom_score_adj);
    }
    if (parent)
        return;
    if (same(member->key, "id") && text && *text)
        state->id = arena_strdup(parser->arena, text);
    if (same(member->key, "status"))
        state->status = arena_strdup(parser->arena, text);
    if (same(member->key, "bundle"))
        state->bundle = arena_strdup(parser->arena, text);
    if (same(member->key, "pid") && json_u64(member, &pid) && pid <= INT_MAX)
        state->pid = (pid_t)pid;
}

/* Returns how many bytes came by the deadline, or -1. */
static ssize_t feed_all(int fd, struct json_stream *stream, uint64_t deadline_ns)
{
    struct pollfd input = {fd, POLLIN, 0};
    ssize_t total = 0;

    while (poll(&input, 1, milliseconds_until(deadline_ns)) > 0 && monotonic_ns() < deadline_ns) {
        char bytes[16384];
        ssize_t got = read(fd, bytes, sizeof bytes);

        if (got < 0)
            return -1;
        if (!got)
            break;
        json_stream_feed(stream, bytes, (size_t)got);
        total += got;
    }
    return total;
}

int oci_state_read(struct arena *arena, int fd, struct state_request request, struct oci_state *state,
                   struct error *error)
{
    SCOPED_ARENA(scratch);
    struct parser parser = {arena, request.keys, state};
    struct json_stream *stream = json_stream_open(&scratch, LONGEST_STRING, take_member, &parser);
    struct error syntax_error;

    *state = (struct oci_state){0};
    ssize_t total = feed_all(fd, stream, request.deadline_ns);
    if (total < 0)
        error_set_errno(error, "cannot read the container's state");
    bool is_json = json_stream_close(stream, &syntax_error) == 0;

    if (total < 0)
        return -1;
    if (total <= 1) /* at most the newline of an `echo` */
        return fail(error, "standard input holds no container state; a container runtime sends one");
    if ((size_t)total > request.most_bytes)
        return fail(error, "the container's state has %zd bytes, and the budget is %zu; raise \"max_state_bytes\"",
                    total, request.most_bytes);
    if (!is_json)
        return fail(error, "the container's state is not valid JSON: %s", syntax_error.message);
    return state->id ? 0 : fail(error, "the container's state has no \"id\"");
}

const char *oci_annotation(const struct oci_state *state, const char *key)
{
    const char *last = NULL;

    each (annotation, state->annotations)
        if (same(annotation->key, key))
            last = annotation->value;
    return last;
}

bool oci_has_annotation_under(const struct oci_state *state, const char *prefix)
{
    return count_under(state, prefix) > 0;
}

static const char *trimmed_annotation(struct arena *arena, const struct oci_state *state, const char *key)
{
    const char *value = trim(arena_strdup(arena, oci_annotation(state, key) ?: ""));

    return *value ? value : NULL;
}

const char *oci_profile(struct arena *arena, const struct oci_state *state, const char *container_name)
{
    const char *own_key = arena_printf(arena, ANNOTATION_PROFILE_OF "%s", container_name ?: "");

    return trimmed_annotation(arena, state, own_key) ?: trimmed_annotation(arena, state, ANNOTATION_PROFILE);
}

bool oci_has_opted_in(const struct oci_state *state)
{
    size_t others = count_under(state, ANNOTATION_PROFILE_OF) + count_under(state, ANNOTATION_WORKLOAD) +
                    count_under(state, ANNOTATION_REVISION);

    return count_under(state, ANNOTATION_PREFIX) > others;
}

static bool is_unknown(const char *key)
{
    return starts_with(key, ANNOTATION_PREFIX) && !starts_with(key, ANNOTATION_PROFILE_OF) &&
           !strings_contain(OWN_KEYS, key);
}

static const char *warn_of_key(struct arena *arena, const char *key)
{
    const size_t prefix_length = strlen(ANNOTATION_PREFIX);
    strings names = {0};

    /* With their common prefix, all the keys would seem near. */
    for (size_t i = 0; i < LENGTH(own_keys); i++)
        *PUSH(arena, &names) = own_keys[i] + prefix_length;

    const char *hint = did_you_mean(arena, key + prefix_length, names);
    if (!*hint)
        hint = arena_printf(arena, "; those with a meaning are %s", join(arena, OWN_KEYS, ", "));
    return arena_printf(arena, "the annotation \"%s\" is unknown, and was ignored%s", key, hint);
}

/* A pod's other containers are not known here, so in a pod only a name that resembles this container's is suspect. */
static bool looks_mistyped(const struct oci_state *state, const char *named, const struct container *container)
{
    enum { LONGEST_SHORT_NAME = 4 };
    SCOPED_ARENA(scratch);
    const char *name = container->name ?: "";
    size_t stem = strcspn(name, "0123456789");

    if (same(named, name))
        return false;
    if (!container->pod.name)
        return true;

    bool is_numbered_sibling = stem == strcspn(named, "0123456789") && strncmp(name, named, stem) == 0;
    if (is_numbered_sibling || oci_annotation(state, arena_printf(&scratch, ANNOTATION_PROFILE_OF "%s", name)))
        return false;
    /* Short names such as "app" and "api" are one letter apart on purpose. */
    return edit_distance(named, name) <= 1 && (strlen(name) > LONGEST_SHORT_NAME || !named[strspn(named, name)]);
}

strings oci_annotation_warnings(struct arena *arena, const struct oci_state *state, const struct container *container)
{
    strings warnings = {0};
    size_t misnamed = 0;

    each (annotation, state->annotations) {
        const char *key = annotation->key;

        if (is_unknown(key))
            *PUSH(arena, &warnings) = warn_of_key(arena, key);
        if (starts_with(key, ANNOTATION_PROFILE_OF) && misnamed < MOST_UNDER_PREFIX &&
            looks_mistyped(state, key + strlen(ANNOTATION_PROFILE_OF), container)) {
            misnamed++;
            *PUSH(arena, &warnings) =
                arena_printf(arena, "the annotation \"%s\" was ignored here, since this container's name is \"%.*s\"",
                             key, LONGEST_SHOWN_KEY, container->name ?: "");
        }
    }
    return warnings;
}

struct text oci_state_encode(struct arena *arena, const struct oci_state *state)
{
    struct text json = {.arena = arena};
    struct json_writer writer = {.out = &json};

    put_object(&writer, NULL);
    put_string(&writer, "id", state->id);
    put_string(&writer, "status", state->status);
    put_u64(&writer, "pid", (uint64_t)state->pid);
    put_string(&writer, "bundle", state->bundle);
    if (state->resources.are_known) {
        put_object(&writer, "resources");
        put_u64(&writer, "cpuShares", state->resources.cpu_shares);
        put_u64(&writer, "oomScoreAdj", state->resources.oom_score_adj);
        end_object(&writer);
    }
    put_object(&writer, "annotations");
    each (annotation, state->annotations)
        put_string(&writer, annotation->key, annotation->value);
    end_object(&writer);
    end_object(&writer);
    return json;
}

void container_take_crio_digests(struct arena *arena, struct container *container, const char *reference,
                                 const char *digests)
{
    strings listed = split(arena, digests, ",");

    if (reference && !strchr(reference, '@'))
        container->image_id = digest_from_reference(arena, reference);
    else
        *PUSH(arena, &listed) = reference;
    if (listed.count)
        container->image_digest = digest_from_reference(arena, listed.items[0]);
}
