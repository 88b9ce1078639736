/* Installs the hook's file where podman or CRI-O will read it, without switching any other hook on or off. */
#pragma once

#include "engine/checklist.h"
#include "engine/setup.h"

#define OWN_HOOKS "/etc/oci-perf/hooks.d"

struct hooks_paths {
    const char *usual_hooks;
    const char *own_hooks; /* used if listing `usual_hooks` last would switch on another hook */
    /* The directory of the engine's drop-in files, and the TOML section that has hooks_dir. */
    const char *drop_ins, *section;
};

struct hooks_choice {
    const char *directory;
    strings dirs; /* the hooks_dir that makes the engine use the file in `directory` */
    bool changes_dirs;
};

/* Chooses the directory for the hook's file. `dirs` are the directories that the engine reads at present. */
struct hooks_choice hooks_choose(struct setup *setup, struct hooks_paths paths, strings dirs);
/* Passes the hook's file to setup_file. */
int hooks_write_file(struct setup *setup, struct hooks_choice choice, struct error *error);
/* Passes a drop-in that sets hooks_dir to `choice.dirs` to setup_file. */
int hooks_write_drop_in(struct setup *setup, struct hooks_paths paths, struct hooks_choice choice, struct error *error);
/* For `doctor`: warns of each directory that one of `files` lists, but that oci-perf's drop-in overrides. */
void hooks_check_drop_in(struct checklist *list, const char *engine, strings files, const char *section, strings dirs);
/* Restores every file that hooks_write_file and hooks_write_drop_in may have written. */
int hooks_undo(struct setup *setup, struct hooks_paths paths, struct error *error);
