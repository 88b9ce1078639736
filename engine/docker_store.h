/* Who a container is, from the files of Docker's daemon. Asking the daemon would wait for the start that waits for us.
 */
#pragma once

#include "oci/state.h"

/* Given its id, fills in the name and image, if the files have them. */
void docker_look_up(struct arena *arena, const char *bundle, struct container *container);
