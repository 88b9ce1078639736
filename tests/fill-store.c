/* fill-store DIR COUNT: a store with that many reports, one a second up to an hour ago, named "filler-N". */
#include "base/clock.h"
#include "base/file.h"
#include "report/codec.h"
#include "report/store.h"

#include <stdio.h>

int main(int count, char **arguments)
{
    uint64_t total = 0, last = clock_ns(CLOCK_REALTIME) - HOUR;
    struct error error = {.message = "usage: fill-store DIR COUNT"};
    int dir = count == 3 && parse_u64(arguments[2], &total) ? store_open(arguments[1], 0600, &error) : -1;

    for (uint64_t i = 1; dir >= 0 && i <= total; i++) {
        SCOPED_ARENA(arena);
        const char *name = arena_printf(&arena, "filler-%llu", (unsigned long long)i);
        const char *id = arena_printf(&arena, "%016llx", (unsigned long long)hash_string(name));
        struct report report = {
            .container = {id, name}, .run_id = id, .started = last - (total - i) * SECOND, .ended = last};
        struct text json = {.arena = &arena};

        *PUSH(&arena, &report.events) =
            (struct report_event){"page-faults", "", .group = -1, .scale = 1, .count = {i, i, 1, 1}};
        report_put(&(struct json_writer){.out = &json}, &report);
        if (file_replace(dir, store_name(&arena, &report), &json, (struct file_options){0600, false}, &error) < 0)
            dir = -1;
    }
    return dir < 0 && fprintf(stderr, "%s\n", error.message);
}
