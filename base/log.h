/* Messages for people: one line each on standard error, with controls escaped. */
#pragma once

#include "base/arena.h"

/* Sends warnings to syslog as well: crun throws a hook's standard error away. */
void log_to_syslog(void);
/* Connects now, for a process that is about to lose the right to. Returns the fd, or -1. */
int log_connect(void);
void log_set_verbose(void);
bool log_is_verbose(void);

/* Only warnings can go to syslog. Debug messages are dropped unless log_set_verbose has been called. */
enum log_level { LOG_LEVEL_WARNING, LOG_LEVEL_NOTICE, LOG_LEVEL_DEBUG };
void log_message(enum log_level level, const char *format, ...) PRINTF(2, 3);
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_notice(...) log_message(LOG_LEVEL_NOTICE, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)
/* A warning that needs no memory; the message must be printable. */
void log_plain(const char *message);
