/* Parses a JSON object of any size in bounded memory, for a caller that needs only a few of its members. */
#pragma once

#include "base/json.h"

/*
 * Called for each string or number in the top-level object, with a NULL `parent`, and for each in an object directly
 * inside it, with that object's key as `parent`. The arguments are valid only during the call.
 */
typedef void json_visitor(void *context, const char *parent, const struct json *member);

struct json_stream;

/* Starts a parser. Strings and keys are cut to `longest_string` bytes, counted with their escapes as written. */
struct json_stream *json_stream_open(struct arena *arena, size_t longest_string, json_visitor *visit, void *context);
/* Parses the next bytes, and may modify them. Input after a syntax error is ignored. */
void json_stream_feed(struct json_stream *stream, char *bytes, size_t length);
/*
 * Frees the parser, and so must always be called. Fails unless the input was one complete JSON value, nested at most 64
 * deep. Comments are accepted, and UTF-8 is not checked.
 */
int json_stream_close(struct json_stream *stream, struct error *error);
