#include "store/store_clock.h"

#include "base/clock.h"
#include "base/process.h"
#include "store/codec.h"
#include "store/store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#define LARGEST_LEAP DAY
#define REFERENCE_AGE (7 * DAY)

static const char *newest_before(strings names, const char *time)
{
    const char *newest = "";

    each (name, names)
        if (strcmp(*name, time) < 0 && strcmp(*name, newest) > 0)
            newest = *name;
    return newest;
}

/* Since the report's run ended, by a clock that cannot be set. A report of the first release tells of none. */
static uint64_t surely_passed(struct arena *arena, int dir, const char *name)
{
    struct sysinfo system;
    struct report report;
    struct error error;

    if (report_load(arena, dir, name, &report, &error) < 0 || !report.boot.id || sysinfo(&system) < 0)
        return 0;

    uint64_t uptime_ns = (uint64_t)system.uptime * SECOND;
    if (!same(report.boot.id, boot_id(arena)))
        return uptime_ns;
    return uptime_ns - MIN(report.boot.started_ns + report.duration_ns, uptime_ns);
}

uint64_t store_clock_now(int dir, strings names, uint64_t max_age_ns)
{
    SCOPED_ARENA(scratch);
    uint64_t wall = clock_ns(CLOCK_REALTIME), age = MIN(max_age_ns, REFERENCE_AGE);
    const char *reference = newest_before(names, store_time(&scratch, wall - MIN(age, wall)));
    struct stat status;

    if (fstatat(dir, reference, &status, 0) < 0)
        return wall;

    /* The one time of a file that nobody can set. */
    uint64_t written = (uint64_t)status.st_ctime * SECOND;
    uint64_t vouched = written + surely_passed(&scratch, dir, reference);
    return wall > vouched + LARGEST_LEAP ? vouched : wall;
}
