/* Prints messages for people on standard error: one line each, after "oci-perf: ", with controls escaped. */
#pragma once

#include "base/arena.h"

/* Sends warnings to syslog as well, because crun discards a hook's standard error. */
void log_to_syslog(void);
/* Connects to syslog ahead of a sandbox. Returns the fd, which must stay open; -1 if syslog is off or absent. */
int log_connect(void);
/* Replaces "oci-perf: " with `prefix`, which is not copied. */
void log_set_prefix(const char *prefix);
void log_set_verbose(void);
bool log_is_verbose(void);

/* Only warnings can go to syslog. Debug messages are dropped unless log_set_verbose has been called. */
enum log_level { LOG_LEVEL_WARNING, LOG_LEVEL_NOTICE, LOG_LEVEL_DEBUG };
void log_message(enum log_level level, const char *format, ...) PRINTF(2, 3);
#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_notice(...) log_message(LOG_LEVEL_NOTICE, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)
/* Logs a warning without allocating memory. `message` is not escaped. */
void log_plain(const char *message);
