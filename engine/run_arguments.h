/* Parses the arguments of "podman run" or "docker run" into the options, and the image with its command. */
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

/* Parses the words after "run". An unknown option is assumed to take a value. The result points into `words`. */
struct run_arguments run_arguments_parse(struct arena *arena, strings words);
/* The last value of the option `name`: "true" for a bare flag, and NULL if the option is absent. */
const char *run_option_value(const struct run_arguments *arguments, const char *name);
bool run_flag_is_set(const struct run_arguments *arguments, const char *name);
bool run_is_detached(const struct run_arguments *arguments);
/* The options that can change a measurement, each as "--cpus 2". They are sorted, so that lists can be compared. */
strings run_options_with_effect(struct arena *arena, const struct run_arguments *arguments);
/* Joins `words` with spaces for display, and quotes each word that is empty or has a space. */
const char *words_shown(struct arena *arena, strings words);
/* A title for `one` among the `count` of `all`: the options that are not common to all, then image and command. */
const char *run_arguments_title(struct arena *arena, const struct run_arguments *one, const struct run_arguments *all,
                                size_t count);
