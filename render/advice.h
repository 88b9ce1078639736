/* Writes the advice for containers, for people and for programs. */
#pragma once

#include "analysis/advice.h"
#include "base/json_fields.h"

/* The runs that share one piece of advice. Any string may be NULL, but for the title; all are a tenant's text. */
struct advised_container {
    const char *title;
    const char *name, *image, *namespace, *workload; /* of one of the runs */
    struct evidence evidence;
};

/* Its strings. */
extern const struct json_field advised_container_fields[];

void advice_as_table(struct text *out, const struct advised_container *container, const struct advice *advice,
                     bool colour);
/* Writes one object. */
void advice_put(struct json_writer *writer, const struct advised_container *container, const struct advice *advice);
/* The options for podman or Docker, on one line. The requests are among them only if the container has CPU shares. */
const char *advice_as_options(struct arena *arena, const struct advice *advice);
/* A container's `resources` in YAML, on several lines. */
const char *advice_as_resources(struct arena *arena, const struct advice *advice);
