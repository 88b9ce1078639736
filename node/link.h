/*
 * The socket between the front, which listens, and the responder, which can read runs. They are two threads of one
 * process, or two containers of one pod. The front asks one question at a time, and the responder does not trust it.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* The user of a front in a container of its own. */
enum { FRONT_UID = 9753 };
enum { LONGEST_QUESTION = 4096, LONGEST_ANSWER = 48 << 20 };

#define QUESTION_METRICS "/metrics"
#define QUESTION_READY "/readyz"

/* A URL's path, then each of its arguments as KEY=VALUE. Each ends with a NUL, and an empty one ends them all. */
struct question {
    char words[LONGEST_QUESTION];
};

/* Followed by so many bytes of passages, and then of packed text: see base/packed_text.h. */
struct answer_header {
    uint32_t http_status, passages_length, packed_length;
};

/* The name is an abstract one, known only in this network namespace, so the front needs no writable mount. */
int link_listen(const char *name, struct error *error);
/* -1 unless the caller is root, or this user. */
int link_accept(int listener);
/* Refuses a front that is neither FRONT_UID nor this user. */
int link_connect(const char *name, struct error *error);
