#include "cli/top_detail.h"

#include "cli/cli.h"
#include "query/query.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Reads the run, which may have ended by now. */
static void load(struct top_detail *detail, const struct config *config, const char *container_id, const char *run_id)
{
    SCOPED_ARENA(scratch);
    struct top_detail next = {.first_line = detail->first_line};
    struct text text = {.arena = &next.arena};
    const struct query query = {container_id, .run = run_id, .fresh = true, .with_history = true};
    report_list found = {0};
    struct error error;

    if (query_collect(&scratch, config, &query, 1, &found, &error) < 0)
        text_add(&text, printable(&scratch, error.message));
    else if (!found.count)
        text_add(&text, "The run has ended, and left no report.");
    format_table(&text, found, &(struct format_options){.colour = wants_colour(STDOUT_FILENO)});
    next.text = text_string(&text);
    next.container_id = arena_strdup(&next.arena, container_id);
    next.run_id = arena_strdup(&next.arena, run_id);
    top_detail_close(detail);
    *detail = next;
}

void top_detail_open(struct top_detail *detail, const struct config *config, const struct report *run)
{
    load(detail, config, run->container.id, run->run_id);
}

void top_detail_refresh(struct top_detail *detail, const struct config *config)
{
    if (top_detail_is_open(detail))
        load(detail, config, detail->container_id, detail->run_id);
}

/* The rows that a line takes on the screen. Escape sequences and the later bytes of a character take no room. */
static size_t rows_of(const char *line, size_t length, size_t width)
{
    size_t columns = 0;

    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\033')
            i += strcspn(line + i, "m");
        else
            columns += (line[i] & 0xc0) != 0x80;
    }
    return excess(columns, 1) / width + 1;
}

void top_detail_draw(struct top_detail *detail, struct text *out, size_t height)
{
    struct winsize size = {0};
    size_t lines = 0, rows = 1;

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    for (const char *at = detail->text; (at = strchr(at, '\n')); at++)
        lines++;
    detail->first_line = MIN(detail->first_line, excess(lines, height / 2));
    text_add(out, "Enter or Esc goes back  ↑↓ scroll  q quit");

    const char *line = detail->text;
    for (size_t number = 0; *line; number++) {
        size_t length = strcspn(line, "\n");

        rows += number >= detail->first_line ? rows_of(line, length, size.ws_col ?: 80) : 0;
        if (number >= detail->first_line && rows <= height)
            text_printf(out, "\n%.*s", (int)length, line);
        line += length + (line[length] != '\0');
    }
}

void top_detail_close(struct top_detail *detail)
{
    arena_free(&detail->arena);
    *detail = (struct top_detail){0};
}
