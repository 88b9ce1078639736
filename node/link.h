/*
 * The socket between the agent's front, which listens for HTTP, and its responder, which may read runs. They are two
 * threads, or two containers of a pod. The front asks one question at a time, and the responder does not trust it.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* The user id of a front that runs in a container of its own. */
enum { FRONT_UID = 9753 };
enum { LONGEST_QUESTION = 4096, LONGEST_ANSWER = 48 << 20 };

#define QUESTION_METRICS "/metrics"
#define QUESTION_READY "/readyz"

/* A URL's path, then each argument as KEY=VALUE. Each word ends with a NUL, and an empty word ends the list. */
struct question {
    char words[LONGEST_QUESTION];
};

/* Followed by `passages_length` bytes of passages and `packed_length` bytes of text: see base/packed_text.h. */
struct answer_header {
    uint32_t http_status, passages_length, packed_length;
};

/* Returns a listening socket, which the caller closes. `name` is abstract, so the front needs no writable mount. */
int link_listen(const char *name, struct error *error);
/* Returns a connection, which the caller closes; -1 unless the peer is root or this user. */
int link_accept(int listener);
/* Returns a connection, which the caller closes. Fails unless the front runs as FRONT_UID or as this user. */
int link_connect(const char *name, struct error *error);
