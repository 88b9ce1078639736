/* Messages for people: one line each on standard error, with controls escaped. */
#pragma once

#include "base/arena.h"

/* Sends warnings to syslog as well: crun throws a hook's standard error away. */
void log_to_syslog(void);
/* Connects now, for a process that is about to lose the right to. Returns the fd, or -1. */
int log_connect(void);
void log_set_verbose(void);
bool log_is_verbose(void);

void log_warning(const char *format, ...) PRINTF(1, 2);
/* Standard error only. */
void log_notice(const char *format, ...) PRINTF(1, 2);
/* Standard error only, with --verbose. */
void log_debug(const char *format, ...) PRINTF(1, 2);
/* A warning that needs no memory; the message must be printable. */
void log_plain(const char *message);
