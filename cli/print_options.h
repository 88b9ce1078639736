/* The options of "run" and "stat" that choose how counts are printed. */
#pragma once

#include "cli/cli.h"
#include "render/printer.h"

#define OPTIONS_PRINTER                                                                                                \
    OPTION_FORMAT, {"field-separator", 'x', "SEP", "print perf's CSV, with SEP between the fields"},                   \
        {"json-output", 'j', NULL, "print perf's JSON lines"},                                                         \
        {"interval", 'I', "MS", "print what was counted in every MS milliseconds"},                                    \
    {                                                                                                                  \
        "delay", 'D', "MS", "leave out the first MS milliseconds"                                                      \
    }

/* Sets up `printer` from these options and --with-setup. Fails for options that contradict each other. */
int option_printer(struct cli *cli, struct printer *printer);
