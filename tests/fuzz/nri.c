/* What a runtime sends to the NRI plugin: bytes as they come, and as the payload of each method. */
#include "nri/session.h"
#include "tests/fuzz/fuzz.h"

#include <arpa/inet.h>
#include <sys/socket.h>

enum { LONGEST_INPUT = 8192 };

static void on_container(void *context, const struct nri_container *container)
{
    const struct nri_pod *pod = container->pod;

    *(size_t *)context += strlen(container->id) + strlen(container->name) + strlen(container->image) +
                          strlen(container->cgroups_path) + strlen(pod->workload) + nri_pod_size(pod);
}

static void serve(const struct text *input)
{
    size_t seen = 0;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        abort();

    SCOPED_FD runtime = ends[0], plugin = ends[1];
    write_all(runtime, input->bytes, input->length);
    shutdown(runtime, SHUT_WR);
    nri_serve(plugin, -1, &(struct nri_handler){&seen, .on_listed = on_container, .on_starting = on_container},
              &(struct error){0});
}

static void add_call(struct text *out, const char *method, const char *payload, size_t size)
{
    Nri__Request request = NRI__REQUEST__INIT;

    request.method = arena_strdup(out->arena, method);
    request.payload = (ProtobufCBinaryData){size, (uint8_t *)payload};

    uint8_t *packed = NEW(out->arena, uint8_t, nri__request__get_packed_size(&request));
    uint32_t length = (uint32_t)nri__request__pack(&request, packed);
    const uint32_t headers[] = {htonl(1), htonl(length + 10), htonl(length), htonl(1)};
    text_append(out, (const char *)headers, sizeof headers);
    text_append(out, "\1", 2);
    text_append(out, (const char *)packed, length);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct text raw = {.arena = &arena}, calls = {.arena = &arena};
    strings methods = split(&arena, "Configure Synchronize StateChange StartContainer StopContainer", " ");

    if (size > LONGEST_INPUT)
        return 0;
    text_append(&raw, bytes, size);
    serve(&raw);
    each (method, methods)
        add_call(&calls, *method, bytes, size);
    serve(&calls);
    return 0;
}
