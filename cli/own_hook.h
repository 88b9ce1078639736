/* A call of the hook that lasts as long as one command, with a configuration, runs and reports that nothing else sees.
 */
#pragma once

#include "cli/cli.h"
#include "engine/hook_call.h"

struct own_hook {
    struct arena *arena;
    const char *directory; /* temporary */
    struct config config;
    struct hook_call call;
    int attribution; /* keeps that loaded; or -1 */
};

/* Even after a failure, the caller closes it. */
int own_hook_open(struct cli *cli, const struct profile *profile, struct own_hook *hook);
void own_hook_close(struct own_hook *hook);
/* Of a file in its directory. "hooks.d" may be a directory of files. */
const char *own_hook_path(const struct own_hook *hook, const char *name);
