#include "cli/top.h"

#include "base/child.h"
#include "base/clock.h"
#include "cli/options.h"
#include "cli/top_detail.h"
#include "query/uncounted.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE "\033"
enum { DELETE = 127, FIXED_COLUMNS_WIDTH = 65, NOW_WIDTH = 16, NARROWEST_TITLE = 10 };

struct top {
    struct cli *cli;
    struct query query;
    struct top_frame frame;
    const char *sort; /* a column, "name", or NULL for the first column */
    bool reversed, on_screen, shows_namespaces;
    const char *subject;     /* what a line stands for */
    size_t first_line, page; /* the first line on the screen, and how many fit */
    size_t cursor;           /* the line that Enter shows */
    struct top_detail detail;
    char filter[64]; /* only titles that contain this are shown */
    bool is_typing;
    const char *uncounted; /* a line about containers that were not counted when top started, or NULL */
    struct termios terminal;
};

/* The index of the column to sort by, or -1 to sort by name. */
static ptrdiff_t sort_index(const struct top *top)
{
    return same(top->sort, "name") ? -1 : MAX(top_column_find(&top->frame, top->sort), 0);
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct top_line *a = left, *b = right;
    const struct top *top = context;
    int order = ORDER(b->sort_key, a->sort_key) ?: strverscmp(a->title, b->title);

    return top->reversed ? -order : order;
}

static top_lines lines_to_show(struct arena *arena, struct top *top)
{
    ptrdiff_t sorted = sort_index(top);
    top_lines lines = {NEW(arena, struct top_line, top->frame.lines.count), 0};

    each (line, top->frame.lines) {
        double key = sorted < 0 ? 0 : top_cell_of(line, top->frame.columns.items[sorted]).value;

        line->sort_key = isnan(key) ? -INFINITY : key;
        if (strcasestr(line->title, top->filter))
            lines.items[lines.count++] = *line;
    }
    if (lines.count)
        qsort_r(lines.items, lines.count, sizeof *lines.items, compare_lines, top);
    return lines;
}

static void begin_line(const struct top *top, struct columns *table, enum style style, const char *namespace,
                       const char *title)
{
    columns_row(table);
    if (top->shows_namespaces)
        columns_add(table, style, namespace);
    columns_add(table, style, title);
}

/* On a screen a heading takes two lines, broken after its first underscore, so that the usual columns fit in 80. */
static void add_heading(const struct top *top, struct columns *table, indexes shown, bool is_upper_line)
{
    ptrdiff_t sorted = sort_index(top);
    const char *arrow = top->reversed ? "▲" : "▼";

    begin_line(top, table, sorted < 0 ? STYLE_HEADING : STYLE_BOLD, "NAMESPACE",
               is_upper_line                     ? ""
               : same(top->subject, "container") ? "CONTAINER"
                                                 : "NAME");
    each (index, shown) {
        const struct top_column *column = &top->frame.columns.items[*index];
        const char *heading = column->kind == TOP_RATE ? column->alias : column->name;
        int upper_length = top->on_screen && strchr(heading, '_') ? (int)strcspn(heading, "_") + 1 : 0;
        bool is_sorted = (ptrdiff_t)*index == sorted;

        columns_add(table, is_sorted ? STYLE_HEADING : STYLE_BOLD,
                    is_upper_line ? arena_printf(table->arena, "%s%.*s", is_sorted ? arrow : "", upper_length, heading)
                                  : heading + upper_length);
    }
}

/*
 * A screen leads with the column "now" while any container is held back, and scrolls sideways so that the sorted column
 * is in sight. Plain lines keep each column in its place, for scripts.
 */
static indexes columns_to_show(const struct top *top, const struct columns *table, top_lines lines)
{
    size_t sorted = (size_t)MAX(sort_index(top), 0);
    bool is_any_held_back = false;
    indexes shown = {0};

    each (line, lines)
        is_any_held_back |= line->now != NULL;

    bool leads_with_now = top->on_screen && (is_any_held_back || sorted == TOP_NOW_COLUMN);
    size_t width_before_sorted = FIXED_COLUMNS_WIDTH + (leads_with_now && sorted >= TOP_NOW_COLUMN / 2 ? NOW_WIDTH : 0);
    bool is_in_sight = sorted == TOP_NOW_COLUMN ||
                       (sorted < TOP_FIXED_COLUMNS && table->width > width_before_sorted + NARROWEST_TITLE);
    if (leads_with_now)
        *PUSH(table->arena, &shown) = TOP_NOW_COLUMN;
    for (size_t i = top->on_screen && !is_in_sight ? excess(sorted, 1) : 0; i < top->frame.columns.count; i++)
        if (i != TOP_NOW_COLUMN || !top->on_screen)
            *PUSH(table->arena, &shown) = i;
    return shown;
}

static void add_table(const struct top *top, struct columns *table, top_lines lines)
{
    struct arena *arena = table->arena;
    const struct top_column *columns = top->frame.columns.items;
    const struct top_cell *totals = top_totals(arena, &top->frame, lines);
    const indexes shown = columns_to_show(top, table, lines);
    size_t title_width =
        top->on_screen ? MAX(MIN(excess(table->width, FIXED_COLUMNS_WIDTH + 1), table->width / 2), NARROWEST_TITLE)
                       : 128;

    if (top->on_screen)
        add_heading(top, table, shown, true);
    add_heading(top, table, shown, false);
    for (size_t i = top->first_line; i < lines.count && i - top->first_line < top->page; i++) {
        bool has_cursor = top->on_screen && i == top->cursor;

        begin_line(top, table, has_cursor ? STYLE_HEADING : STYLE_PLAIN,
                   lines.items[i].interval.container.pod.namespace ?: "-",
                   shorten(arena, lines.items[i].title, title_width));
        each (index, shown)
            columns_add(table, *index == TOP_NOW_COLUMN && lines.items[i].now ? STYLE_WARNING : STYLE_PLAIN,
                        top_cell_shown(arena, columns[*index], top_cell_of(&lines.items[i], columns[*index])));
    }
    if (!lines.count)
        return;
    begin_line(top, table, STYLE_BOLD, "", "TOTAL");
    each (index, shown)
        columns_add(table, STYLE_BOLD, top_cell_shown(arena, columns[*index], totals[*index]));
}

static const char *status_line(struct arena *arena, const struct top *top, size_t shown)
{
    size_t all = top->frame.lines.count;
    struct text line = {.arena = arena};

    text_printf(&line, "%.8s UTC, ", time_format(arena, clock_ns(CLOCK_REALTIME)) + 11);
    if (shown > top->page)
        text_printf(&line, "%zu–%zu of ", top->first_line + 1, top->first_line + top->page);
    text_printf(&line, "%zu %s%s", shown, top->subject, shown == 1 ? "" : "s");
    if (top->is_typing)
        text_printf(&line, "   filter: %s_   Enter keeps it, Esc drops it", top->filter);
    else if (*top->filter)
        text_printf(&line, " of %zu match \"%s\"   Esc shows all  q quit", all, top->filter);
    else if (top->on_screen)
        text_add(&line, "  q quit  / filter  ←→ sort  r reverse  ↑↓ Enter");
    return line.bytes;
}

static int draw(struct top *top)
{
    enum { LINES_AROUND = 4 }; /* the status, two of headings, and the total */
    SCOPED_ARENA(scratch);
    struct winsize size = {0};
    struct columns table = {
        .arena = &scratch, .alignment = top->shows_namespaces ? "llr" : "lr", .colour = wants_colour(STDOUT_FILENO)};
    struct text text = {.arena = &scratch};
    top_lines lines = lines_to_show(&scratch, top);
    const char *unread =
        top->frame.unread ? arena_printf(&scratch, "%zu with " TOP_UNREAD_REASON, top->frame.unread) : NULL;
    bool has_notice = top->on_screen && (unread || top->uncounted);

    top->page = SIZE_MAX;
    if (top->on_screen) {
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        table.width = size.ws_col ?: 80;
        top->page = MAX(excess(size.ws_row ?: 24, LINES_AROUND + (size_t)has_notice), 1);
        text_add(&text, ESCAPE "[H" ESCAPE "[J");
    }
    if (top_detail_is_open(&top->detail)) {
        top_detail_draw(&top->detail, &text, size.ws_row ?: 24);
        return write_all(STDOUT_FILENO, text.bytes, text.length) < 0 ? fail_errno(&top->cli->error, "standard output")
                                                                     : 0;
    }
    top->cursor = MIN(top->cursor, excess(lines.count, 1));
    top->first_line = MIN(MAX(top->first_line, excess(top->cursor + 1, top->page)), top->cursor);
    top->first_line = MIN(top->first_line, excess(lines.count, top->page));
    text_printf(&text, "%s\n", shorten(&scratch, status_line(&scratch, top, lines.count), table.width ?: SIZE_MAX));
    if (has_notice)
        text_printf(&text, "%s\n", shorten(&scratch, unread ?: top->uncounted, table.width));
    else if (unread)
        log_notice("%s", unread);
    add_table(top, &table, lines);
    columns_render(&table, "", &text);
    if (top->on_screen)
        text.length--; /* a last newline would scroll a full screen */
    else
        text_add(&text, "\n");
    /* Without styles, the terminal's own cursor marks the line. */
    if (top->on_screen && !table.colour)
        text_printf(&text, ESCAPE "[%zuH" ESCAPE "[?25h", top->cursor - top->first_line + LINES_AROUND + has_notice);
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

/* Takes one key from `*keys`. An escape sequence is returned as the letter with the same effect, or as 0. */
static char take_key(const char **keys, bool *is_letter)
{
    static const struct {
        const char *sequence;
        char letter;
    } special[] = {{"A", 'k'}, {"B", 'j'},  {"C", '>'},  {"D", '<'},  {"H", 'g'},
                   {"F", 'G'}, {"1~", 'g'}, {"4~", 'G'}, {"5~", 'b'}, {"6~", ' '}};

    *is_letter = !starts_with(*keys, ESCAPE "[") && !starts_with(*keys, ESCAPE "O");
    if (*is_letter)
        return *(*keys)++;

    const char *sequence = *keys + 2;
    *keys = sequence + strspn(sequence, "0123456789;");
    *keys += **keys != '\0';
    for (size_t i = 0; i < LENGTH(special); i++)
        if (starts_with(sequence, special[i].sequence))
            return special[i].letter;
    return 0;
}

static void type_into_filter(struct top *top, char key)
{
    size_t length = strlen(top->filter);

    top->first_line = top->cursor = 0;
    if (key == '\n' || key == '\r') {
        top->is_typing = false;
    } else if (key == DELETE || key == '\b') {
        top->filter[excess(length, 1)] = '\0';
    } else if (length + 1 < sizeof top->filter) {
        top->filter[length] = key;
        top->filter[length + 1] = '\0';
    }
}

static void move_sort(struct top *top, ptrdiff_t by)
{
    ptrdiff_t index = sort_index(top) + by;

    if (index < (ptrdiff_t)top->frame.columns.count)
        top->sort = index < 0 ? "name" : arena_strdup(top->cli->arena, top->frame.columns.items[index].name);
}

/* Moves `*line` for a key that scrolls. Drawing keeps it within the lines that there are. */
static void scroll(size_t *line, char key, size_t page)
{
    if (key == 'j' || key == ' ')
        *line += key == 'j' ? 1 : page;
    else if (key == 'k' || key == 'b')
        *line = excess(*line, key == 'k' ? 1 : page);
    else if (key == 'g' || key == 'G')
        *line = key == 'g' ? 0 : SIZE_MAX / 2;
}

static void show_line_at_cursor(struct top *top)
{
    SCOPED_ARENA(scratch);
    const top_lines lines = lines_to_show(&scratch, top);

    if (lines.count)
        top_detail_open(&top->detail, &top->cli->config, &lines.items[MIN(top->cursor, lines.count - 1)].interval);
}

static void act_on_key(struct top *top, char key)
{
    scroll(&top->cursor, key, top->page);
    if (key == ' ' || key == 'b')
        scroll(&top->first_line, key, top->page);
    else if (key == '<' || key == '>')
        move_sort(top, key == '>' ? 1 : -1);
    else if (key == 'r')
        top->reversed = !top->reversed;
    else if (key == '/')
        top->is_typing = true;
    else if (key == '\n' || key == '\r')
        show_line_at_cursor(top);
}

/* Returns whether to go on. */
static bool on_keys(struct top *top)
{
    char keys[256] = "";
    ssize_t got = read(STDIN_FILENO, keys, sizeof keys - 1);

    for (const char *next = keys; *next;) {
        bool is_letter;
        char key = take_key(&next, &is_letter);

        if (top_detail_is_open(&top->detail) && key != 'q') {
            scroll(&top->detail.first_line, key, top->page);
            if (key == *ESCAPE || key == '\n' || key == '\r')
                top_detail_close(&top->detail);
        } else if (key == *ESCAPE) {
            top->is_typing = false;
            *top->filter = '\0';
        } else if (top->is_typing && is_letter) {
            type_into_filter(top, key);
        } else if (key == 'q') {
            return false;
        } else {
            act_on_key(top, key);
        }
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
            top_detail_refresh(&top->detail, &top->cli->config);
        }
        if ((is_due && top_frame_advance(&top->frame, &top->cli->context, &top->query, top->sort) < 0) ||
            ((is_due || top->on_screen) && draw(top) < 0))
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

static int check_sort(struct top *top)
{
    struct cli *cli = top->cli;
    strings names = {0};
    const char *reason = NULL;
    bool has_value = false;

    if (!top->sort || same(top->sort, "name") || !top->frame.totals.count)
        return 0;

    ptrdiff_t index = top_column_find(&top->frame, top->sort);
    each (total, top->frame.totals) {
        struct sample sample = sample_of_run(total, top->sort);

        has_value |= sample.status <= STATUS_UNDEFINED;
        if (sample.status > STATUS_UNDEFINED && sample.status != STATUS_INVALID)
            reason = sample.reason;
    }
    if (reason && !has_value)
        return fail(&cli->error, "cannot sort by %s: %s", top->sort, reason);
    *PUSH(cli->arena, &names) = "name";
    each (column, top->frame.columns)
        *PUSH(cli->arena, &names) = column->name;
    return index >= 0
               ? 0
               : fail_usage(cli, "no column \"%s\"; the columns are %s", top->sort, join(cli->arena, names, ", "));
}

int top_print(struct cli *cli, const struct top_frame *frame, const char *subject, bool with_namespaces)
{
    struct top top = {cli, .frame = *frame, .sort = option(cli, "sort"), .shows_namespaces = with_namespaces,
                      .subject = subject};

    return check_sort(&top) ?: draw(&top);
}

static int run(struct cli *cli)
{
    struct top top = {.cli = cli, .sort = option(cli, "sort"), .subject = "container"};
    uint64_t interval_ms = 1000, frames = 0;

    if (expect_operands(cli, 0, 0) < 0 || option_number(cli, "interval", 10, &interval_ms) < 0 ||
        option_number(cli, "iterations", 1, &frames) < 0 || option_query(cli, &top.query) < 0)
        return -1;

    int result = top_frame_advance(&top.frame, &cli->context, &top.query, top.sort) ?: check_sort(&top);
    if (result == 0) {
        top.on_screen = !frames && isatty(STDOUT_FILENO) && !same(getenv("TERM"), "dumb") &&
                        tcgetattr(STDIN_FILENO, &top.terminal) == 0;
        notice_uncounted(&top);
        take_screen(&top, true);
        result = follow(&top, interval_ms * MILLISECOND, frames);
        take_screen(&top, false);
    }
    top_detail_close(&top.detail);
    top_frame_free(&top.frame);
    return result;
}

const struct command top_command = {
    "top",
    "",
    "watch the CPU, memory and pressure of running containers",
    "Shows each counted container over the last interval: the CPUs that it used, the share of the time\n"
    "in which it was throttled or under pressure (PSI), its memory with its page cache, its IPC, and\n"
    "then its other metrics and rates. The column \"now\" names what holds it back. A \"~\" marks an\n"
    "estimate. The up and down arrows and the page keys move, Enter shows that container, left and\n"
    "right choose the column to sort by, r reverses, / filters by name, and q quits. Into a pipe, or\n"
    "with --iterations, it prints plain lines.",
    "oci-perf top --sort llc_mpki\noci-perf top -n 1 | head",
    (const struct cli_option[]){
        {"sort", 's', "COLUMN", "a metric, an event, a resource, \"memory\", \"now\" or \"name\""},
        {"interval", 'I', "MS", "milliseconds between updates; 1000 unless given"},
        {"iterations", 'n', "N", "stop after N updates"},
        OPTIONS_CONTAINERS,
        {0}},
    .run = run};
