#include "pmu/core.h"

#include "base/text.h"

#include <strings.h>

/* The names and codes are those of the vendors' tables. */
static const struct known_event ice_lake[] = {
    {"int_misc.uop_dropping", "event=0x0d,umask=0x10"},
    {"int_misc.clears_count", "event=0x0d,umask=0x01,cmask=1,edge=1"},
    {0},
};
static const struct known_event golden_cove[] = {{"int_misc.uop_dropping", "event=0xad,umask=0x10"}, {0}};
static const struct known_event gracemont[] = {
    {"topdown_retiring.all", "event=0xc2"},
    {"topdown_fe_bound.all", "event=0x71"},
    {"topdown_be_bound.all", "event=0x74"},
    {0},
};
static const struct known_event crestmont[] = {
    {"topdown_retiring.all_p", "event=0x72"},
    {"topdown_bad_speculation.all_p", "event=0x73"},
    {"topdown_fe_bound.all_p", "event=0x71"},
    {"topdown_be_bound.all_p", "event=0x74"},
    {0},
};
static const struct known_event skymont[] = {
    {"topdown_retiring.all_p", "event=0xc2,umask=0x02"},
    {"topdown_bad_speculation.all_p", "event=0x73"},
    {"topdown_fe_bound.all_p", "event=0x9c,umask=0x01"},
    {"topdown_be_bound.all_p", "event=0xa4,umask=0x02"},
    {0},
};
static const struct known_event zen[] = {
    {"ex_ret_ops", "event=0xc1"},
    {"de_src_op_disp.all", "event=0xaa,umask=0x07"},
    {"de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01"},
    {"de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e"},
    {0},
};

/* Every Neoverse has these events, though an old kernel does not list them all. Only N3 and V3 have the first. */
static const struct known_event neoverse_3[] = {
    {"stall_frontend_flush", "event=0x8162"},
    {"br_mis_pred", "event=0x10"},
    {"br_retired", "event=0x21"},
    {"br_mis_pred_retired", "event=0x22"},
    {"dtlb_walk", "event=0x34"},
    {"itlb_walk", "event=0x35"},
    {0},
};
#define NEOVERSE (neoverse_3 + 1)
static const struct known_event kunpeng[] = {{"inst_spec", "event=0x1b"}, {"fetch_bubble", "event=0x2014"}, {0}};
static const struct known_event olympus[] = {
    {"cpu_slot", "event=0x1e1"},
    {"stall_slot_frontend_without_mispred", "event=0x1e2"},
    {0},
};

#define ALDER_LAKE "GenuineIntel-6-(97|9A|B7|BA|BF)"
#define METEOR_LAKE "GenuineIntel-6-(AA|AC|B5)"
#define ARROW_AND_LUNAR_LAKE "GenuineIntel-6-(BD|C5|C6)"

/* As in the mapfile of Linux 7.2. The first row that matches holds. */
static const struct core_design x86_designs[] = {
    {"GenuineIntel-6-(6A|6C|7D|7E|8C|8D|A7)", NULL, TOPDOWN_ICE_LAKE, 0, ice_lake},
    {ALDER_LAKE, "cpu_atom", TOPDOWN_GRACEMONT, 5, gracemont},
    {"GenuineIntel-6-BE", NULL, TOPDOWN_GRACEMONT, 5, gracemont},
    {METEOR_LAKE, "cpu_atom", TOPDOWN_CRESTMONT, 6, crestmont},
    {"GenuineIntel-6-(AF|B6)", NULL, TOPDOWN_CRESTMONT, 6, crestmont},
    {ARROW_AND_LUNAR_LAKE, "cpu_lowpower", TOPDOWN_CRESTMONT, 6, crestmont},
    {ARROW_AND_LUNAR_LAKE, "cpu_atom", TOPDOWN_CRESTMONT, 8, skymont},
    {ALDER_LAKE "|" METEOR_LAKE "|GenuineIntel-6-(8F|CF|AD|AE)", NULL, TOPDOWN_GOLDEN_COVE, 0, golden_cove},
    {"AuthenticAMD-25-[136-9A-F][0-9A-F]", NULL, TOPDOWN_ZEN, 6, zen},
    {"AuthenticAMD-26-[0-9A-F]+", NULL, TOPDOWN_ZEN, 8, zen},
    {0},
};

static const struct core_design arm_designs[] = {
    {"0x410fd0c0", NULL, TOPDOWN_UNKNOWN, 0, NEOVERSE}, /* N1 */
    {"0x410fd400", NULL, TOPDOWN_NEOVERSE_V1, 8, NEOVERSE},
    {"0x410fd493", NULL, TOPDOWN_NEOVERSE_N2, 5, NEOVERSE},
    {"0x410fd490", NULL, TOPDOWN_NEOVERSE_N2_EARLY, 5, NEOVERSE},
    {"0x6d0fd490", NULL, TOPDOWN_NEOVERSE_N2_EARLY, 5, NEOVERSE}, /* Cobalt 100 is an N2 r0p0 */
    {"0x410fd4f0", NULL, TOPDOWN_NEOVERSE_N2, 8, NEOVERSE},       /* V2 */
    {"0x410fd8e0", NULL, TOPDOWN_NEOVERSE_N3, 5, neoverse_3},
    {"0x410fd830", NULL, TOPDOWN_NEOVERSE_N3, 10, neoverse_3}, /* V3AE */
    {"0x410fd840", NULL, TOPDOWN_NEOVERSE_N3, 10, neoverse_3}, /* V3 */
    {"0xc00fac30", NULL, TOPDOWN_AMPERE_ONE, 0, NULL},
    {"0xc00fac40", NULL, TOPDOWN_AMPERE_ONE, 0, NULL},
    {"0x480fd010", NULL, TOPDOWN_KUNPENG, 4, kunpeng},
    {"0x4e0f0100", NULL, TOPDOWN_OLYMPUS, 0, olympus},
    {0},
};

enum core_vendor core_vendor(struct pmu *core)
{
    if (starts_with(core->name, "armv"))
        return VENDOR_ARM;

    const char *id = machine_cpu_id(core->machine);
    if (starts_with(id, "GenuineIntel-"))
        return VENDOR_INTEL;
    return starts_with(id, "AuthenticAMD-") || starts_with(id, "HygonGenuine-") ? VENDOR_AMD : VENDOR_OTHER;
}

const struct core_design *core_design(struct pmu *core)
{
    if (core->design)
        return core->design;

    bool is_arm = core_vendor(core) == VENDOR_ARM;
    uint64_t midr = is_arm && core->cpus.count ? machine_midr(core->machine, core->cpus.items[0]) : 0;
    for (core->design = is_arm ? arm_designs : x86_designs; core->design->ids; core->design++) {
        if (core->design->pmu && !same(core->design->pmu, core->name))
            continue;
        if (is_arm ? midr_matches(core->design->ids, midr) : machine_cpu_matches(core->machine, core->design->ids))
            break;
    }
    return core->design;
}

const char *core_known_event(struct pmu *core, const char *name)
{
    for (const struct known_event *event = core_design(core)->events; event && event->name; event++)
        if (strcasecmp(event->name, name) == 0)
            return event->terms;
    return NULL;
}

bool core_lists_event(struct pmu *core, const char *name)
{
    return pmu_read(core, arena_printf(core->machine->arena, "events/%s", name));
}

unsigned core_width(struct pmu *core)
{
    uint64_t stated;

    if (parse_u64(pmu_read(core, "caps/slots"), &stated) && stated)
        return (unsigned)stated;
    return core_design(core)->width;
}

bool core_is_atom(struct pmu *core)
{
    /* Finding the design compiles regular expressions, which a container's start should not wait for needlessly. */
    if (same(core->name, "cpu_atom") || same(core->name, "cpu_lowpower"))
        return true;
    if (core_vendor(core) != VENDOR_INTEL)
        return false;

    enum topdown_method method = core_design(core)->topdown;
    return method == TOPDOWN_GRACEMONT || method == TOPDOWN_CRESTMONT;
}
