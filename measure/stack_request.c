#include "measure/stack_request.h"

#include "engine/hook_call.h"
#include "pmu/resolve.h"

int stack_request_make(struct context *context, const char *event, struct stack_request *request)
{
    event_list events = {0};

    *request = (struct stack_request){own_program_path(context->arena, "oci-perf-symbolizer", context->error),
                                      .cpus = machine_online_cpus(context->machine), .runs = 1};
    if (!request->symbolizer)
        return -1;
    if (!event)
        return 0;
    events_parse(&(struct event_context){.machine = context->machine}, event, &events);
    if (events.count != 1 || events.items->is_duration)
        return fail_as_usage(
            context->error,
            "--stacks takes one event that can be sampled, such as page-faults or cache-misses, and not \"%s\"", event);
    if (events.items->status != STATUS_COUNTED)
        return fail(context->error, "--stacks=%s: %s", event, events.items->reason);
    request->event = event_is_clock(events.items) ? NULL : events.items;
    return 0;
}
