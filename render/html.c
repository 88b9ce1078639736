#include "render/html.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>oci-perf</title><style>\n"
    ":root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1c2330;--dim:#5d6878;--rule:#e1e5ea;"
    "--accent:#2563c9;--warn:#9a5b00;--good:#17753f;--bad:#c22626}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#12151a;--card:#1b2028;--ink:#e4e8ee;--dim:#98a3b3;"
    "--rule:#2d3541;--accent:#6ea8ff;--warn:#f0b45a;--good:#5fd08a;--bad:#ff8585}}\n"
    "body{margin:0 auto;max-width:68rem;padding:1.5rem;background:var(--page);color:var(--ink);"
    "font:15px/1.45 system-ui,sans-serif}\n"
    "section{background:var(--card);border:1px solid var(--rule);border-radius:8px;padding:1rem 1.25rem;"
    "margin:1rem 0;overflow-x:auto}\n"
    "h1{font-size:1.3rem;margin:0}h2{font-size:1.1rem;margin:0;overflow-wrap:anywhere}\n"
    "p,li,small{color:var(--dim);overflow-wrap:anywhere}p{margin:.15rem 0}ul{padding-left:1.1rem;margin:.75rem 0 0}\n"
    "table{border-collapse:collapse;width:100%;margin-top:.75rem}\n"
    "th,td{padding:.3rem .6rem;border-top:1px solid var(--rule);text-align:left}\n"
    "th{color:var(--dim);font-weight:600;border-top:0}a{color:var(--accent)}\n"
    ".n{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}.dim{color:var(--dim)}"
    ".warn{color:var(--warn)}.good{color:var(--good)}.bad{color:var(--bad)}\n"
    ".verdict{font-size:1.2rem;font-weight:600;color:var(--ink)}h3{font-size:.95rem;margin:.75rem 0 0}\n"
    ".bar{height:4px;margin-left:auto;background:var(--accent);border-radius:2px}\n"
    ".timeline{width:15rem}.timeline svg{display:block;width:100%;height:2rem}\n"
    ".timeline path{fill:var(--accent);fill-opacity:.25;stroke:var(--accent);vector-effect:non-scaling-stroke}\n"
    ".scale{display:flex;justify-content:space-between;font-size:.7rem;color:var(--dim)}\n"
    ".plot{display:block;width:100%;overflow:visible}.plot text{font-size:12px;fill:var(--dim)}\n"
    ".plot line{stroke:var(--rule)}.plot line.middle{stroke:var(--ink);stroke-width:2}\n"
    ".plot circle{fill:var(--accent);fill-opacity:.55}.plot circle.outlier{fill:none;stroke:var(--warn)}\n"
    ".plot line.range{stroke:var(--accent);stroke-width:2}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(20rem,1fr));gap:.5rem 2.5rem}\n"
    ".stack{display:flex;height:1.6rem;margin:.75rem 0 .4rem;gap:2px;border-radius:4px;overflow:hidden}\n"
    "i{display:inline-block;width:.7rem;height:.7rem;margin:0 .3rem 0 0;border-radius:2px}p span{margin-right:1rem}\n"
    ".c0{background:#1b9e77}.c1{background:#d95f02}.c2{background:#7570b3}.c3{background:#e6ab02}"
    ".c4{background:#e7298a}.c5{background:#a9b1bd}\n"
    ".chart{display:block;width:100%;height:5.5rem;border-bottom:1px solid var(--dim);overflow:visible}"
    ".chart path{fill:none;stroke-width:1.5;vector-effect:non-scaling-stroke}.chart .limit{stroke-dasharray:5 4}\n"
    ".s0{stroke:#1b9e77}.s1{stroke:#d95f02}.s2{stroke:#7570b3}.s3{stroke:#e6ab02}"
    ".incident{fill:var(--bad);fill-opacity:.14}.legend{margin:.7rem 0 .3rem;font-size:.85rem}"
    ".legend b{margin-right:1rem;color:var(--ink)}\n"
    ".flame{margin:.5rem 0;font-size:12px}.flame div{display:inline-block;vertical-align:top;white-space:nowrap}\n"
    ".flame b{display:block;overflow:hidden;text-indent:3px;font-weight:400;line-height:18px;color:#1c2330;"
    "background:#d5dae1;box-shadow:inset -1px -1px var(--card)}.flame b:hover{font-weight:600}\n"
    ".flame .own{background:#f9a35f}.flame .library{background:#f5d77f}.flame .kernel{background:#a5d6a7}\n"
    "summary{cursor:pointer;margin:.75rem 0;color:var(--accent)}section h1{margin-bottom:.5rem}\n"
    "</style></head><body>\n";

void html_begin(struct text *out, bool has_heading)
{
    text_printf(out, "%s%s", head, has_heading ? "<h1>oci-perf</h1>\n" : "");
}

const char *escaped(struct arena *arena, const char *text)
{
    struct text safe = {.arena = arena};

    for (text = printable(arena, text); *text; text++) {
        if (strchr("<>&\"'", *text))
            text_printf(&safe, "&#%d;", *text);
        else
            text_append(&safe, text, 1);
    }
    return text_string(&safe);
}

void html_add_list(struct text *out, strings items)
{
    SCOPED_ARENA(scratch);

    text_add(out, items.count ? "<ul>" : "");
    each (item, items)
        text_printf(out, "<li>%s</li>", escaped(&scratch, *item));
    text_add(out, items.count ? "</ul>" : "");
}

void html_add_table(struct text *out, const struct columns *table)
{
    text_add(out, "<table>");
    each (row, table->rows) {
        const char *tag = row == table->rows.items ? "th" : "td";

        text_add(out, row->items->style == STYLE_WARNING ? "<tr class=\"warn\">" : "<tr>");
        for (size_t i = 0; i < row->count; i++) {
            const char *class = table->alignment[i] == 'r' ? "n" : table->alignment[i] == 'd' ? "dim" : "";

            text_printf(out, "<%s class=\"%s\">%s</%s>", tag, class, escaped(table->arena, row->items[i].text), tag);
        }
        text_add(out, "</tr>\n");
    }
    text_add(out, "</table>\n");
}
