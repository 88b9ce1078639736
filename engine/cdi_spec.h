/* The CDI spec through which a container asks for the hook as for a device, with one device for each profile. */
#pragma once

#include "engine/hook_call.h"

#define CDI_DIRECTORY "/etc/cdi"
#define CDI_SPEC CDI_DIRECTORY "/oci-perf.json"
#define CDI_KIND "oci-perf/profile"

/* The names of the profiles that can be devices: one name that CDI does not allow would void the whole file. */
strings cdi_devices_for(struct arena *arena, const struct config *config);
strings cdi_devices_in(struct arena *arena, const struct json *spec);
/* With a NULL call, the devices do nothing. */
struct text cdi_spec_file(struct arena *arena, strings devices, const struct hook_call *call);
/* Whether that device calls the hook. */
bool cdi_device_call(struct arena *arena, const struct json *spec, const char *name, struct hook_call *call);
