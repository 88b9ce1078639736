/* The arguments of "podman run" or "docker run", as far as counting depends on them. */
#pragma once

#include "base/text.h"

struct run_option {
    const char *name;  /* "--name", or for a letter "-d" */
    const char *value; /* NULL for a bare flag */
};

struct run_arguments {
    strings words;
    LIST(struct run_option) options;
    strings job; /* the image and its command; none if no image is named */
};

struct run_arguments run_arguments_parse(struct arena *arena, strings words);
/* The last value of an option, or NULL. */
const char *run_option_value(const struct run_arguments *arguments, const char *name);
bool run_flag_is_set(const struct run_arguments *arguments, const char *name);
bool run_is_detached(const struct run_arguments *arguments);
/* Each option that can change what a run measures, as "--cpus 2". They are sorted, so that two lists can be compared.
 */
strings run_options_with_effect(struct arena *arena, const struct run_arguments *arguments);
/* The words with a space between them, and quotes around those that have one. */
const char *words_shown(struct arena *arena, strings words);
/* The image and command of one of several, after those of its options that not all of them have. */
const char *run_arguments_title(struct arena *arena, const struct run_arguments *one, const struct run_arguments *all,
                                size_t count);
