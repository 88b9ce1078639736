#include "plan/attr.h"

#include "base/text.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As in perf 6.12, a virtual machine's own work is left out unless k, h or I is named without u. */
static bool leaves_out_guest(const struct event *event, const struct encoding *encoding)
{
    unsigned modifiers = event->modifiers;

    if (modifiers & (MODIFIER_GUEST | MODIFIER_HOST))
        return !(modifiers & MODIFIER_GUEST);
    if (!encoding->core)
        return false;
    return modifiers & MODIFIER_USER || !(modifiers & (MODIFIER_KERNEL | MODIFIER_HYPERVISOR | MODIFIER_NON_IDLE));
}

union attr attr_make(const struct event *event, const struct encoding *encoding, bool leads)
{
    unsigned modifiers = event->modifiers;
    bool names_level = modifiers & MODIFIERS_LEVEL;
    bool names_side = modifiers & (MODIFIER_GUEST | MODIFIER_HOST);
    union attr attr;

    memset(&attr, 0, sizeof attr);
    attr.known.size = sizeof attr;
    attr.known.type = encoding->type;
    attr.known.config = encoding->config[0];
    attr.known.config1 = encoding->config[1];
    attr.known.config2 = encoding->config[2];
    attr.config3 = encoding->config[3];
    attr.known.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.known.exclude_user = names_level && !(modifiers & MODIFIER_USER);
    attr.known.exclude_kernel = names_level && !(modifiers & MODIFIER_KERNEL);
    attr.known.exclude_hv = names_level && !(modifiers & MODIFIER_HYPERVISOR);
    attr.known.exclude_guest = leaves_out_guest(event, encoding);
    attr.known.exclude_host = names_side && !(modifiers & MODIFIER_HOST);
    attr.known.exclude_idle = !!(modifiers & MODIFIER_NON_IDLE);
    attr.known.pinned = leads && modifiers & MODIFIER_PINNED;
    attr.known.exclusive = leads && modifiers & MODIFIER_EXCLUSIVE;
    return attr;
}

union attr attr_dummy(void)
{
    return attr_make(&(struct event){.modifiers = MODIFIER_USER},
                     &(struct encoding){.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}}, true);
}

bool attr_relax(union attr *attr, const struct event *event, int cpu, int refusal)
{
    struct perf_event_attr *known = &attr->known;
    bool generic = known->type == PERF_TYPE_HARDWARE || known->type == PERF_TYPE_HW_CACHE;

    if (refusal != EINVAL && refusal != EOPNOTSUPP && refusal != ENOENT)
        return false;
    /* Before Linux 6.6 on Arm, the CPU alone picks the PMU. With no CPU, any would take it, and count it once more. */
    if (generic && known->config >> 32 && cpu >= 0)
        known->config &= UINT32_MAX;
    else if (refusal != ENOENT && known->exclude_guest && !(event->modifiers & MODIFIER_HOST))
        known->exclude_guest = 0; /* nobody asked for it */
    else if (refusal != ENOENT && known->exclude_hv && !known->exclude_user && !known->exclude_kernel)
        known->exclude_hv = 0; /* a PMU that cannot exclude a hypervisor does not count one */
    else
        return false;
    return true;
}

const char *attr_describe(struct arena *arena, const union attr *attr)
{
    const struct perf_event_attr *known = &attr->known;
    const struct {
        const char *name;
        uint64_t value;
    } words[] = {{"config1", known->config1}, {"config2", known->config2}, {"config3", attr->config3}},
      flags[] = {{"exclude_user", known->exclude_user},
                 {"exclude_kernel", known->exclude_kernel},
                 {"exclude_hv", known->exclude_hv},
                 {"exclude_guest", known->exclude_guest},
                 {"exclude_host", known->exclude_host},
                 {"exclude_idle", known->exclude_idle},
                 {"pinned", known->pinned},
                 {"exclusive", known->exclusive},
                 {"inherit", known->inherit}};
    struct text text = {.arena = arena};

    text_printf(&text, "type=%u config=0x%llx", known->type, known->config);
    for (size_t i = 0; i < LENGTH(words); i++)
        if (words[i].value)
            text_printf(&text, " %s=0x%llx", words[i].name, (unsigned long long)words[i].value);
    for (size_t i = 0; i < LENGTH(flags); i++)
        if (flags[i].value)
            text_printf(&text, " %s", flags[i].name);
    return text.bytes;
}

int attr_open(union attr *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC);
}
