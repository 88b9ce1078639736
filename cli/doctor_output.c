/* The results of "oci-perf doctor", as a table and as JSON. */
#include "cli/doctor_checks.h"

static const char *const verdict_names[] = {"ok", "warning", "problem"};

void checklist_put(struct json_writer *writer, const struct checklist *list)
{
    put_array(writer, "findings");
    each (check, list->checks) {
        put_object(writer, NULL);
        put_string(writer, "check", check->subject);
        put_string(writer, "status", verdict_names[check->verdict]);
        put_string(writer, "message", check->message);
        put_string(writer, "remedy", check->remedy);
        end_object(writer);
    }
    end_array(writer);
}

struct checklist checklist_get(struct arena *arena, const struct json *object)
{
    struct checklist list = {.arena = arena};

    json_each (check, json_get(object, "findings")) {
        enum verdict verdict = VERDICT_OK;

        while (verdict < VERDICT_PROBLEM && !same(verdict_names[verdict], json_get_string(check, "status")))
            verdict++;
        checklist_add(&list, arena_strdup(arena, json_get_string(check, "check")), verdict,
                      arena_strdup(arena, json_get_string(check, "remedy")), "%s",
                      json_get_string(check, "message") ?: "");
    }
    return list;
}

void checklist_print(struct cli *cli, const struct checklist *list)
{
    static const enum style styles[] = {STYLE_GOOD, STYLE_WARNING, STYLE_BAD};
    struct columns columns = new_columns(cli, "l");

    each (check, list->checks) {
        columns_line(&columns, styles[check->verdict], verdict_names[check->verdict], NULL);
        columns_add(&columns, STYLE_BOLD, check->subject);
        columns_add(&columns, STYLE_PLAIN, check->message);
        if (check->remedy)
            columns_line(&columns, STYLE_DIM, "", "", arena_printf(cli->arena, "remedy: %s", check->remedy), NULL);
    }
    columns_render(&columns, "", &cli->out);
}

bool checklist_has_problem(const struct checklist *list)
{
    each (check, list->checks)
        if (check->verdict == VERDICT_PROBLEM)
            return true;
    return false;
}
