#include "render/run_list.h"

#include "analysis/findings.h"
#include "analysis/own_part.h"
#include "analysis/repeats.h"
#include "base/clock.h"

enum { ROWS_AT_A_TIME = 2048, POD_COLUMN = 4, LONGEST_NAME = 64 };

const char *const run_table_numbers[] = {"task-clock", "task-clock:u", "ipc", "ipc:u", NULL};

static const char *headline(struct arena *arena, struct report *report, const char *name)
{
    struct sample value = sample_of((report_list){report, 1}, name);

    if (!status_has_value(value.status))
        value = sample_of((report_list){report, 1}, arena_printf(arena, "%s:u", name));
    if (!status_has_value(value.status))
        return "-";
    return arena_printf(arena, "%s%s", value.status ? "~" : "",
                        same(value.unit, "ns") ? duration_format(arena, (uint64_t)value.mean)
                                               : number_short(arena, value.mean));
}

static const char *exit_cell(struct arena *arena, const struct report *report)
{
    const char *exit = exit_format(arena, report) ?: "-";

    if (report->exit.stopper == STOPPER_ENGINE && exit_is_nonzero(report->exit) && !report->never_started)
        return "stopped";
    return starts_with(exit, "exit ") ? exit + strlen("exit ") : exit;
}

static const char *causes_of(struct arena *arena, const struct report *report)
{
    finding_list findings = findings_of(arena, report);
    strings causes = {0};

    each (finding, findings)
        *PUSH(arena, &causes) = cause_name(finding->cause);
    return causes.count ? join(arena, causes, ",") : "-";
}

static const char *causes_in(struct arena *arena, const struct bucket *bucket)
{
    strings causes = {0};

    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (bucket->causes & 1U << cause)
            *PUSH(arena, &causes) = cause_name(cause);
    return causes.count ? join(arena, causes, ",") : "-";
}

void run_table_close(struct run_table *table)
{
    arena_free(&table->arena);
}

static void begin_rows(struct run_table *table)
{
    bool sums = table->is_of_sums;

    if (table->columns.rows.count)
        return;
    table->columns = new_columns(table->cli, "lrllllllrrrll");
    table->columns.arena = &table->arena;
    columns_line(&table->columns, STYLE_BOLD, sums ? "NAME" : "CONTAINER", sums ? "RUNS" : "", sums ? "" : "NAME",
                 sums ? "" : "IMAGE", "POD", sums ? "" : "RUN", "STARTED (UTC)", "OUTCOME", "DURATION", "CPU TIME",
                 "IPC", sums ? "" : "EXIT", "FINDINGS", NULL);
}

static int print_rows(struct run_table *table)
{
    struct columns *columns = &table->columns;

    each (row, columns->rows)
        if (!table->has_pods)
            row->items[POD_COLUMN].text = "";
    if (!columns_widen(columns, table->widths) && table->is_begun) {
        columns->rows.items++;
        columns->rows.count--;
    }
    columns_render_in(columns, table->widths, "", &table->cli->out);
    table->is_begun = true;
    arena_free(&table->arena);
    *columns = (struct columns){0};
    return cli_flush(table->cli);
}

/* From the run's id on. `report` is as it is to be shown. */
static int end_row(struct run_table *table, struct report *report, const char *causes)
{
    static const enum style by_outcome[] = {STYLE_PLAIN, STYLE_GOOD, STYLE_WARNING, STYLE_BAD};
    SCOPED_ARENA(scratch);
    struct columns *columns = &table->columns;
    const char *started = time_format(&scratch, report->started);

    columns_add(columns, STYLE_PLAIN, arena_strndup(&scratch, report->run_id, 8));
    columns_add(columns, STYLE_PLAIN, arena_printf(&scratch, "%.10s %.8s", started, started + 11));
    columns_add(columns, by_outcome[report->outcome], outcome_name(report->outcome));
    columns_add(columns, STYLE_PLAIN,
                report->outcome == OUTCOME_SKIPPED ? "-" : duration_format(&scratch, report->duration_ns));
    columns_add(columns, STYLE_PLAIN, headline(&scratch, report, "task-clock"));
    columns_add(columns, STYLE_PLAIN, headline(&scratch, report, "ipc"));
    columns_add(columns, STYLE_PLAIN, table->is_of_sums ? "" : exit_cell(&scratch, report));
    columns_add(columns, STYLE_WARNING, causes);
    return columns->rows.count > ROWS_AT_A_TIME ? print_rows(table) : 0;
}

static const char *id_cell(struct arena *arena, const struct report *report)
{
    const struct container *container = &report->container;

    if (container->name || report_title(arena, report) != container->id)
        return arena_strndup(arena, container->id, 12);
    return shorten(arena, container->id, LONGEST_NAME);
}

int run_table_add_run(struct run_table *table, const struct report *report)
{
    SCOPED_ARENA(scratch);
    struct report shown = option(table->cli, "with-setup") ? *report : report_own_part(&scratch, report);
    const struct container *container = &report->container;
    const char *pod = arena_printf(&scratch, "%s%s%s", container->pod.namespace ?: "",
                                   container->pod.namespace ? "/" : "", container_pod_title(container) ?: "-");

    begin_rows(table);
    table->has_pods |= container->pod.name != NULL;
    columns_line(&table->columns, STYLE_PLAIN, id_cell(&scratch, report), "",
                 shorten(&scratch, container->name ?: "-", LONGEST_NAME),
                 shorten(&scratch, container->image ?: "-", LONGEST_NAME), shorten(&scratch, pod, LONGEST_NAME), NULL);
    return end_row(table, &shown, causes_of(&scratch, &shown));
}

int run_table_add_sum(struct run_table *table, const struct bucket *bucket)
{
    SCOPED_ARENA(scratch);
    struct report sum = bucket_report(bucket);

    begin_rows(table);
    columns_line(&table->columns, STYLE_PLAIN, sum.container.name, number_grouped(&scratch, sum.runs), "", "", "",
                 NULL);
    return end_row(table, &sum, causes_in(&scratch, bucket));
}

int run_table_finish(struct run_table *table)
{
    begin_rows(table);
    return print_rows(table);
}
