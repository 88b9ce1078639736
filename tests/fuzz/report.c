/* Reports and the files of runs, through every format. What is written must be read back. */
#include "analysis/gate.h"
#include "analysis/sum.h"
#include "render/formats.h"
#include "run/directory.h"
#include "run/record.h"
#include "store/codec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    strings formats = split(&arena, FORMAT_NAMES, ",");
    CLEANUP(run_close) struct run run = RUN_CLOSED;
    struct text out = {.arena = &arena};
    struct sum *sum = sum_new(&arena);
    struct report reports[2];
    const struct json *tree;
    struct error error;
    side_list sides = {0};

    put_bytes("run/start.json", bytes, size);
    if (run_open(&arena, root, "run", &run, &error) == 0)
        run_load(&run, NULL, &error);
    if (json_parse(&arena, bytes, size, &tree, &error) < 0 || report_from_json(&arena, tree, reports, &error) < 0)
        return 0;
    report_put(&(struct json_writer){.out = &out}, reports);
    if (json_parse(&arena, out.bytes, out.length, &tree, &error) < 0)
        abort();
    sum_add(sum, reports);
    reports[1] = sum_result(sum, 0);
    sides_add(&arena, &sides, (report_list){&reports[1], 1});
    sides_add(&arena, &sides, (report_list){reports, 2});

    struct comparison comparison = gate_restore(&arena, sides, false);
    each (name, formats) {
        format_find(*name)->write(&out, (report_list){reports, 2}, &(struct format_options){0});
        format_comparison(format_find(*name), &out, &comparison, &(struct format_options){0});
    }
    return 0;
}
