#include "engine/base_spec.h"

#include "base/child.h"

void base_spec_put_hooks(struct arena *arena, struct json_writer *writer, const struct json *others,
                         const struct hook_call *call)
{
    put_object(writer, "hooks");
    json_each (stage, others)
        if (stage->key && !same(stage->key, hook_stages[0]) && !same(stage->key, hook_stages[1]))
            put_tree(writer, stage->key, stage);
    for (size_t i = 0; i < LENGTH(hook_stages); i++) {
        put_array(writer, hook_stages[i]);
        json_each (other, json_get(others, hook_stages[i]))
            if (!hook_call_read(arena, other, NULL))
                put_tree(writer, NULL, other);
        if (call) {
            put_object(writer, NULL);
            hook_call_put(writer, call, NULL);
            end_object(writer);
        }
        end_array(writer);
    }
    end_object(writer);
}

struct text base_spec_file(struct arena *arena, const struct json *spec, const struct hook_call *call)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 3};

    put_object(&writer, NULL);
    json_each (member, spec)
        if (!same(member->key, "hooks"))
            put_tree(&writer, member->key, member);
    base_spec_put_hooks(arena, &writer, json_get(spec, "hooks"), call);
    end_object(&writer);
    return file;
}

/* Unlinks the first child of `parent` that has the key `name`, or that is a mount at `name`. */
static void drop(const struct json *parent, const char *name)
{
    if (!parent)
        return;
    for (struct json **link = &((struct json *)(uintptr_t)parent)->first; *link; link = &(*link)->next) {
        if (same((*link)->key ?: json_get_string(*link, "destination"), name)) {
            *link = (*link)->next;
            return;
        }
    }
}

int base_spec_default(struct arena *arena, const struct json **spec, struct error *error)
{
    const char *printed = child_output(arena, (const char *const[]){"ctr", "oci", "spec", NULL});

    if (!printed)
        return fail(error, "cannot get containerd's default spec from \"ctr oci spec\"; give one with --base");
    if (json_parse(arena, printed, strlen(printed), spec, error) < 0)
        return -1;
    /* Kubernetes' containers do not otherwise get these two of ctr's defaults. 1,024 fds would break many. */
    drop(json_get(*spec, "process"), "rlimits");
    drop(json_get(*spec, "mounts"), "/run");
    return 0;
}

bool base_spec_call(struct arena *arena, const struct json *spec, struct hook_call *call)
{
    static const char *const stages[] = {"createRuntime", "prestart"};

    for (size_t i = 0; i < LENGTH(stages); i++)
        json_each (hook, json_get(json_get(spec, "hooks"), stages[i]))
            if (hook_call_read(arena, hook, call))
                return true;
    return false;
}
