/* Putting the hook's file where podman or CRI-O will take it, with no effect on their other hooks. */
#pragma once

#include "engine/checklist.h"
#include "engine/setup.h"

#define OWN_HOOKS "/etc/oci-perf/hooks.d"

struct hooks_places {
    const char *usual_hooks;
    const char *own_hooks; /* for when listing the usual directory last would bring another hook into effect */
    const char *drop_ins, *section;
};

struct hooks_choice {
    const char *directory;
    strings dirs; /* that the engine must read for the file there to hold */
    bool changes_dirs;
};

/* `dirs` are those that the engine reads now. */
struct hooks_choice hooks_choose(struct setup *setup, struct hooks_places places, strings dirs);
int hooks_write_file(struct setup *setup, struct hooks_choice choice, struct error *error);
int hooks_write_drop_in(struct setup *setup, struct hooks_places places, struct hooks_choice choice,
                        struct error *error);
/* For `doctor`: whether the drop-in among an engine's `files` outranks a directory that was listed after `setup`. */
void hooks_check_drop_in(struct checklist *list, const char *engine, strings files, const char *section, strings dirs);
/* Takes back whatever those two may have written. */
int hooks_undo(struct setup *setup, struct hooks_places places, struct error *error);
