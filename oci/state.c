#include "oci/state.h"

#include "base/text.h"

#include <limits.h>

int oci_state_parse(struct arena *arena, const char *bytes, size_t length, struct oci_state *state, struct error *error)
{
    const struct json *root;
    int result = json_parse(arena, bytes, length, &root, error);
    const char *id = json_get_string(root, "id");
    uint64_t pid = json_get_u64(root, "pid");

    *state = (struct oci_state){
        .id = id && *id ? id : NULL,
        .status = json_get_string(root, "status"),
        .bundle = json_get_string(root, "bundle"),
        .pid = pid <= INT_MAX ? (pid_t)pid : 0,
        .annotations = json_get(root, "annotations"),
    };
    if (result < 0)
        return fail_within(error, "the container's state is not valid JSON");
    if (!json_is(root, JSON_OBJECT))
        return fail(error, "standard input holds no container state; a container runtime sends one");
    return state->id ? 0 : fail(error, "the container's state has no \"id\"");
}

bool oci_has_annotation_under(const struct oci_state *state, const char *prefix)
{
    json_each (annotation, state->annotations)
        if (annotation->key && starts_with(annotation->key, prefix))
            return true;
    return false;
}

const char *oci_annotation(const struct oci_state *state, const char *key)
{
    return json_get_string(state->annotations, key);
}
