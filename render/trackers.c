/* The inputs of benchstat, Bencher and github-action-benchmark. None has a status, so a doubtful number is left out. */
#include "base/log.h"
#include "render/formats.h"
#include "render/wording.h"

#include <ctype.h>
#include <math.h>

struct tracked_number {
    const char *name;
    struct distribution distribution;
};

struct benchmark {
    const char *name; /* stays the same from one build to the next, if possible */
    const struct side *side;
    LIST(struct tracked_number) numbers;
};
typedef LIST(struct benchmark) benchmark_list;

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const struct benchmark *const *)a)->name, (*(const struct benchmark *const *)b)->name);
}

/* Adds the side's letter to names that clash, since a tracker would take such benchmarks for one. */
static void tell_apart(struct arena *arena, benchmark_list benchmarks)
{
    LIST(struct benchmark *) sorted = {0};
    const char *previous = NULL;

    each (benchmark, benchmarks)
        *PUSH(arena, &sorted) = benchmark;
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof(struct benchmark *), compare_names);
    for (size_t i = 0; i < sorted.count; i++) {
        struct benchmark *benchmark = sorted.items[i];
        bool clashes = same(benchmark->name, previous) ||
                       (i + 1 < sorted.count && same(benchmark->name, sorted.items[i + 1]->name));

        previous = benchmark->name;
        if (clashes)
            benchmark->name = arena_printf(arena, "%s (%s)", benchmark->name, benchmark->side->letter);
    }
}

static benchmark_list benchmarks_of(struct arena *arena, report_list reports, const struct format_options *options)
{
    side_list sides = sides_to_show(arena, reports, options->as_list);
    benchmark_list benchmarks = {0};

    sides = options->with_setup ? sides : sides_without_setup(arena, sides);
    each (side, sides) {
        if (side_unfinished_run(side)) {
            log_notice("%s is left out: a run of it failed or is not complete, and this format cannot say so",
                       side->title);
            continue;
        }

        struct benchmark *benchmark = PUSH(arena, &benchmarks);
        strings names = sides_number_names(arena, (side_list){side, 1});
        *benchmark = (struct benchmark){printable(arena, job_name(arena, side->runs.items)), .side = side};
        each (name, names) {
            struct distribution distribution = distribution_of(arena, side->runs, *name);

            /* Trackers take a lower value for better, which is not true of a metric such as ipc. */
            if (distribution.sample.status <= STATUS_SCALED && !distribution.sample.bound &&
                (same(*name, DURATION) || report_find_number(side->runs.items, *name)))
                *PUSH(arena, &benchmark->numbers) = (struct tracked_number){*name, distribution};
        }
    }
    return benchmarks;
}

/* benchstat splits a line at any of Unicode's spaces, and a name at "/", "=" and a last "-N". */
static const char *as_word(struct arena *arena, const char *text, const char *also_allowed)
{
    char *word = arena_strdup(arena, text);

    for (char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(also_allowed, *at))
            *at = '_';
    return word;
}

/* benchstat would turn "ns" into "sec" for every value but 0, and so make two tables of one number. */
static void add_benchstat_value(struct arena *arena, struct text *out, const struct tracked_number *number, size_t run)
{
    const char *unit = number->distribution.sample.unit, *name = as_word(arena, number->name, "-:.");
    double value = number->distribution.values[run];

    if (same(number->name, DURATION))
        text_printf(out, " %.15g ns/op", value);
    else if (same(unit, "ns"))
        text_printf(out, " %.15g %s-sec/op", value / 1e9, name);
    else
        text_printf(out, " %.15g %s%s/op", value, name, same(unit, "bytes") ? "-B" : "");
}

static const char *benchstat_name(struct arena *arena, const struct benchmark *benchmark, bool is_alone)
{
    char *name = arena_strdup(arena, as_word(arena, benchmark->name, ":."));

    if (!is_alone)
        return arena_printf(arena, "Container/side=%s_%s", benchmark->side->letter,
                            as_word(arena, benchmark->side->title, ":."));
    *name = (char)toupper((unsigned char)*name);
    return name;
}

void format_benchstat(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    benchmark_list benchmarks = benchmarks_of(&arena, reports, options);

    if (benchmarks.count && benchmarks.items->side->runs.items->host.cpu)
        text_printf(out, "cpu: %s\n", printable(&arena, benchmarks.items->side->runs.items->host.cpu));
    each (benchmark, benchmarks) {
        for (size_t run = 0; run < benchmark->side->runs.count; run++) {
            text_printf(out, "Benchmark%s 1", benchstat_name(&arena, benchmark, benchmarks.count == 1));
            each (number, benchmark->numbers)
                add_benchstat_value(&arena, out, number, run);
            text_add(out, "\n");
        }
    }
}

/* Bencher has "latency" built in, in nanoseconds, and makes any other measure from its slug. */
static const char *bencher_measure(struct arena *arena, const char *name)
{
    enum { LONGEST_SLUG = 64 };
    const char *slug = join(arena, split(arena, lowercase(arena, as_word(arena, name, "")), "_"), "-");

    if (strlen(slug) > LONGEST_SLUG)
        return arena_printf(arena, "%.*s%08x", LONGEST_SLUG - 8, slug, (unsigned)hash_string(name));
    return same(name, DURATION) ? "latency" : slug;
}

void format_bencher(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    benchmark_list benchmarks = benchmarks_of(&arena, reports, options);
    struct json_writer writer = {.out = out, .line_depth = 2};

    tell_apart(&arena, benchmarks);
    put_object(&writer, NULL);
    each (benchmark, benchmarks) {
        put_object(&writer, benchmark->name);
        each (number, benchmark->numbers) {
            put_object(&writer, bencher_measure(&arena, number->name));
            put_double(&writer, "value", number->distribution.sample.mean, 15);
            if (number->distribution.sample.count > 1) {
                put_double(&writer, "lower_value", number->distribution.least, 15);
                put_double(&writer, "upper_value", number->distribution.most, 15);
            }
            end_object(&writer);
        }
        end_object(&writer);
    }
    end_object(&writer);
}

/* The action puts a name between backticks in a table of Markdown, and escapes nothing. */
static const char *without_markup(struct arena *arena, const char *text)
{
    char *plain = arena_strdup(arena, text);

    for (char *at = plain; (at = strpbrk(at, "`|<>")); at++)
        *at = '_';
    return plain;
}

void format_github_benchmark(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    benchmark_list benchmarks = benchmarks_of(&arena, reports, options);
    struct json_writer writer = {.out = out, .line_depth = 1};

    tell_apart(&arena, benchmarks);
    put_array(&writer, NULL);
    each (benchmark, benchmarks) {
        each (number, benchmark->numbers) {
            const struct distribution *distribution = &number->distribution;

            put_object(&writer, NULL);
            put_string(&writer, "name",
                       without_markup(&arena, arena_printf(&arena, "%s: %s", benchmark->name, number->name)));
            put_string(&writer, "unit",
                       without_markup(&arena, *distribution->sample.unit ? distribution->sample.unit : "count"));
            put_double(&writer, "value", distribution->sample.mean, 15);
            if (distribution->sample.count > 1)
                put_string(&writer, "range", arena_printf(&arena, "± %.0f", sqrt(distribution->sample.variance)));
            put_string(&writer, "extra", without_markup(&arena, side_shown(&arena, benchmark->side)));
            end_object(&writer);
        }
    }
    end_array(&writer);
}
