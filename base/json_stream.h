/* Reads a JSON object of any size in little memory, for a caller who wants a few of its members. */
#pragma once

#include "base/json.h"

/*
 * Sees each string and number that is a member of the object, with a NULL `parent`, or of an object in it, with that
 * one's key. Nothing that it is given outlasts the call.
 */
typedef void json_visitor(void *context, const char *parent, const struct json *member);

struct json_stream;

/* A string is cut short where it is written with more than `longest_string` bytes. The stream lives in `arena`. */
struct json_stream *json_stream_open(struct arena *arena, size_t longest_string, json_visitor *visit, void *context);
/* Overwrites the bytes. After a mistake the rest is ignored. */
void json_stream_feed(struct json_stream *stream, char *bytes, size_t length);
/* Must be called. Fails if the text was not one whole JSON value. */
int json_stream_close(struct json_stream *stream, struct error *error);
