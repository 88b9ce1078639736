#include "counters/exit_loss.h"

#include "base/text.h"
#include "pmu/generic.h"
#include "pmu/resolve.h"

#include <linux/perf_event.h>

enum exit_loss exit_loss_of(const struct event *event, struct open_result opening)
{
    const struct encoding *encoding = event->encodings.items;
    bool names_level = event->modifiers & MODIFIERS_LEVEL;
    bool leaves_out_kernel = opening.flags & OPEN_USER_ONLY || (names_level && !(event->modifiers & MODIFIER_KERNEL));
    uint64_t config = encoding->config[0];

    /* The clocks ignore ":u". */
    if (event_is_clock(event))
        return LOSES_KERNEL_TIME;
    if (leaves_out_kernel)
        return LOSES_NOTHING;
    if (encoding->type == PERF_TYPE_SOFTWARE)
        return config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == SOFTWARE_CGROUP_SWITCHES ? LOSES_A_SWITCH
                                                                                              : LOSES_NOTHING;
    if (encoding->type == PERF_TYPE_TRACEPOINT)
        return starts_with(event->name, "syscalls:") ? LOSES_NOTHING : LOSES_A_SWITCH;
    return LOSES_KERNEL_TIME;
}
