/* top: the live runs, as rates over the last interval. */
#include "base/child.h"
#include "base/clock.h"
#include "cli/cli.h"
#include "cli/selection.h"
#include "query/live.h"
#include "query/uncounted.h"
#include "report/interval.h"
#include "report/repeats.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

struct column {
    const char *name;
    bool is_rate;
};

/* One look at the live runs. */
struct frame {
    struct arena arena;
    report_list totals, intervals;
    LIST(struct column) columns;
};

struct top {
    struct cli *cli;
    struct query query;
    struct frame frame;
    const char *sort; /* a column, "name", or NULL for the first column */
    bool reversed, on_screen;
    const char *uncounted; /* a line on those that ran uncounted at the start, or NULL */
    struct termios terminal;
};

static void add_column(struct frame *frame, const char *name, bool is_rate)
{
    each (column, frame->columns)
        if (same(column->name, name))
            return;
    *PUSH(&frame->arena, &frame->columns) = (struct column){name, is_rate};
}

static bool is_worth_a_column(const struct top *top, report_list totals, enum resource resource)
{
    bool is_sorted = same(top->sort, resource_types[resource].name);

    each (total, totals)
        if (resource_value(total, resource) ||
            (is_sorted && status_has_value(report_resource(total, resource)->status)))
            return true;
    return false;
}

static int look(struct top *top)
{
    struct frame next = {0};
    report_list live = {0};
    int result = live_reports(&next.arena, &top->cli->config, (struct live_options){.timeout_ns = SECOND / 2}, &live,
                              &top->cli->error);

    each (report, live)
        if (query_matches(&top->query, report))
            *PUSH(&next.arena, &next.totals) = *report;
    each (total, next.totals) {
        struct report interval = *total;

        each (earlier, top->frame.totals)
            if (same(earlier->run_id, total->run_id))
                interval = report_since(&next.arena, total, earlier);
        if (total->outcome == OUTCOME_RUNNING)
            *PUSH(&next.arena, &next.intervals) = interval;
    }
    each (total, next.totals)
        each (metric, total->metrics)
            if (metric->status <= STATUS_UNDEFINED)
                add_column(&next, metric_label(&next.arena, metric), false);
    each (total, next.totals)
        each (event, total->events)
            if (status_has_value(event->status))
                add_column(&next, event->name, true);
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        if (is_worth_a_column(top, next.totals, i))
            add_column(&next, resource_types[i].name, resource_types[i].kind == KIND_COUNTER);
    arena_free(&top->frame.arena);
    top->frame = next;
    return result;
}

static struct sample cell(struct report *interval, struct column column)
{
    struct sample sample = sample_of((report_list){interval, 1}, column.name);

    if (column.is_rate)
        sample.mean /= (double)interval->duration_ns / SECOND;
    if (!status_has_value(sample.status) || !isfinite(sample.mean))
        sample.mean = NAN;
    return sample;
}

static const char *cell_shown(struct arena *arena, struct column column, struct sample value)
{
    bool is_resource_with_unit = resource_find(column.name) != RESOURCE_COUNT && *value.unit;

    if (isnan(value.mean))
        return "-";

    struct report_event resource = {.unit = value.unit, .count.value = count_round(value.mean)};
    return arena_printf(arena, "%s%s", value.status ? "~" : "",
                        is_resource_with_unit ? resource_shown(arena, &resource) : number_short(arena, value.mean));
}

/* -1 is the name. */
static ptrdiff_t sort_index(const struct top *top)
{
    each (column, top->frame.columns)
        if (same(column->name, top->sort))
            return column - top->frame.columns.items;
    return same(top->sort, "name") || !top->frame.columns.count ? -1 : 0;
}

struct row {
    struct report *interval;
    const char *title;
    double key;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    return ORDER(b->key, a->key) ?: strcmp(a->title, b->title);
}

static void add_table(struct top *top, struct columns *table, size_t height)
{
    struct arena *arena = table->arena;
    ptrdiff_t sorted = sort_index(top);
    LIST(struct row) rows = {0};

    each (interval, top->frame.intervals) {
        const char *pod = interval->container.pod.name;
        double key = sorted < 0 ? 0 : cell(interval, top->frame.columns.items[sorted]).mean;

        *PUSH(arena, &rows) = (struct row){
            interval, arena_printf(arena, "%s%s%s", pod ?: "", pod ? "/" : "", report_title(arena, interval)),
            isnan(key) ? -INFINITY : key};
    }
    SORT(rows, compare_rows);

    /* On a screen the table scrolls sideways, so that the sorted column is always in sight. */
    size_t first = top->on_screen && sorted > 1 ? (size_t)sorted - 1 : 0;
    columns_line(table, sorted < 0 ? STYLE_HEADING : STYLE_BOLD, "CONTAINER", NULL);
    for (size_t i = first; i < top->frame.columns.count; i++) {
        struct column column = top->frame.columns.items[i];
        bool is_sorted = (ptrdiff_t)i == sorted;

        columns_add(table, is_sorted ? STYLE_HEADING : STYLE_BOLD,
                    arena_printf(arena, "%s%s%s",
                                 !is_sorted || !top->on_screen ? ""
                                 : top->reversed               ? "▲"
                                                               : "▼",
                                 column.name, column.is_rate ? "/s" : ""));
    }
    for (size_t line = 0; line < MIN(rows.count, height); line++) {
        const struct row *row = &rows.items[top->reversed ? rows.count - 1 - line : line];

        columns_line(table, STYLE_PLAIN, shorten(arena, row->title, top->on_screen ? MAX(table->width / 3, 10) : 128),
                     NULL);
        for (size_t i = first; i < top->frame.columns.count; i++) {
            struct sample value = cell(row->interval, top->frame.columns.items[i]);

            columns_add(table, STYLE_PLAIN, cell_shown(arena, top->frame.columns.items[i], value));
        }
    }
}

static int draw(struct top *top)
{
    SCOPED_ARENA(scratch);
    struct winsize size = {.ws_row = 24, .ws_col = 80};
    struct columns table = {.arena = &scratch, .alignment = "lr", .colour = wants_colour(STDOUT_FILENO)};
    struct text text = {.arena = &scratch};
    size_t count = top->frame.intervals.count;
    const char *status =
        arena_printf(&scratch, "%.8s UTC, %zu container%s", time_format(&scratch, clock_ns(CLOCK_REALTIME)) + 11, count,
                     count == 1 ? "" : "s");

    if (top->on_screen) {
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        table.width = size.ws_col ?: 80;
        status = shorten(&scratch, arena_printf(&scratch, "%s   < > sort   r reverse   q quit   ~ estimate", status),
                         table.width);
    }
    text_printf(&text, "%s%s\n", top->on_screen ? "\033[H\033[J" : "", status);
    bool has_notice = top->on_screen && top->uncounted;
    if (has_notice)
        text_printf(&text, "%s\n", shorten(&scratch, printable(&scratch, top->uncounted), table.width));
    add_table(top, &table, top->on_screen ? MAX(size.ws_row ?: 24, 4U) - 2 - has_notice : SIZE_MAX);
    columns_render(&table, "", &text);
    if (top->on_screen)
        text.length--; /* a last newline would scroll a full screen */
    else
        text_add(&text, "\n");
    return write_all(STDOUT_FILENO, text.bytes, text.length) < 0 ? fail_errno(&top->cli->error, "standard output") : 0;
}

static void take_screen(struct top *top, bool take)
{
    const char *codes = take ? "\033[?1049h\033[?25l" : "\033[?25h\033[?1049l";
    struct termios raw = top->terminal;

    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    if (top->on_screen) {
        tcsetattr(STDIN_FILENO, TCSAFLUSH, take ? &raw : &top->terminal);
        write_all(STDOUT_FILENO, codes, strlen(codes));
    }
}

/* Returns whether to go on. The arrow keys end in C and D. */
static bool on_keys(struct top *top)
{
    char keys[16];
    ssize_t got = read(STDIN_FILENO, keys, sizeof keys);

    for (ssize_t i = 0; i < got; i++) {
        ptrdiff_t index = sort_index(top) + (keys[i] == '>' || keys[i] == 'C') - (keys[i] == '<' || keys[i] == 'D');

        if (keys[i] == 'q')
            return false;
        top->reversed ^= keys[i] == 'r';
        if (index < (ptrdiff_t)top->frame.columns.count)
            top->sort = index < 0 ? "name" : arena_strdup(top->cli->arena, top->frame.columns.items[index].name);
    }
    return got > 0;
}

static bool on_signal(struct top *top, int signals)
{
    struct signalfd_siginfo received;

    if (read(signals, &received, sizeof received) < 0)
        return false;
    if (received.ssi_signo == SIGTSTP) {
        take_screen(top, false);
        raise(SIGSTOP);
        take_screen(top, true);
    }
    return received.ssi_signo == SIGTSTP || received.ssi_signo == SIGWINCH;
}

static int follow(struct top *top, uint64_t interval_ns, uint64_t frames)
{
    SCOPED_FD signals = signals_open((const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP, 0});

    for (uint64_t drawn = 0, due = monotonic_ns() + MIN(interval_ns, SECOND / 2); !frames || drawn < frames;) {
        struct pollfd waits[] = {{signals, POLLIN, 0}, {top->on_screen ? STDIN_FILENO : -1, POLLIN, 0}};
        bool is_due = poll(waits, LENGTH(waits), milliseconds_until(due)) == 0;

        if ((waits[0].revents && !on_signal(top, signals)) || (waits[1].revents && !on_keys(top)))
            break;
        if (is_due) {
            due = monotonic_ns() + interval_ns;
            drawn++;
        }
        if ((is_due && look(top) < 0) || ((is_due || top->on_screen) && draw(top) < 0))
            return -1;
    }
    return 0;
}

static void notice_uncounted(struct top *top)
{
    struct arena *arena = top->cli->arena;
    running_list uncounted = uncounted_containers(arena, &top->cli->config);

    if (!uncounted.count)
        return;
    top->uncounted = arena_printf(arena, "%zu not counted: " UNCOUNTED_REMEDY, uncounted.count);
    if (!top->on_screen)
        log_notice("%s; " UNCOUNTED_REMEDY, uncounted_shown(arena, uncounted));
}

static int run(struct cli *cli)
{
    struct top top = {.cli = cli, .sort = option(cli, "sort")};
    uint64_t interval_ms = 1000, frames = 0;
    strings names = {0};

    if (expect_operands(cli, 0, 0) < 0 || option_number(cli, "interval", 10, &interval_ms) < 0 ||
        option_number(cli, "iterations", 1, &frames) < 0 || option_query(cli, &top.query) < 0)
        return -1;
    int result = look(&top);
    *PUSH(cli->arena, &names) = "name";
    each (column, top.frame.columns)
        *PUSH(cli->arena, &names) = column->name;
    each (total, top.frame.totals) {
        const struct report_event *event = report_find_event(total, top.sort);
        const char *reason = event ? event->reason : NULL;

        each (metric, total->metrics)
            reason = same(metric->name, top.sort) ? metric->reason : reason;
        if (reason && !strings_contain(names, top.sort))
            result = fail(&cli->error, "cannot sort by %s: %s", top.sort, reason);
    }
    if (result == 0 && top.sort && names.count > 1 && !strings_contain(names, top.sort))
        result = fail_usage(cli, "no column \"%s\"; the columns are %s", top.sort, join(cli->arena, names, ", "));
    if (result == 0) {
        top.on_screen = !frames && isatty(STDOUT_FILENO) && !same(getenv("TERM"), "dumb") &&
                        tcgetattr(STDIN_FILENO, &top.terminal) == 0;
        notice_uncounted(&top);
        take_screen(&top, true);
        result = follow(&top, interval_ms * MILLISECOND, frames);
        take_screen(&top, false);
    }
    arena_free(&top.frame.arena);
    return result;
}

const struct command top_command = {
    "top",
    "",
    "watch the rates and metrics of running containers",
    "Shows each counted container's metrics and rates over the last interval. The keys < and >\n(or the arrows) "
    "choose the column to sort by, r reverses, and q quits. Into a pipe, or with\n--iterations, it prints plain lines.",
    "oci-perf top --sort cache_mpki\noci-perf top -n 1 | head",
    (const struct cli_option[]){{"sort", 's', "COLUMN", "a metric, an event, a resource, or \"name\""},
                                {"interval", 'I', "MS", "milliseconds between updates; 1000 unless given"},
                                {"iterations", 'n', "N", "stop after N updates"},
                                OPTIONS_CONTAINERS,
                                {0}},
    .run = run};
