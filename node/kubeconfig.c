#include "node/kubeconfig.h"

#include "base/file.h"
#include "base/json.h"

#include <errno.h>
#include <yaml.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

/* Aliases can make a small document endless. */
enum { MOST_NODES = 1000000, DEEPEST = 32 };

struct converter {
    struct arena *arena;
    yaml_document_t document;
    size_t nodes;
};

/* Every scalar becomes a string; an empty one or a null becomes null. */
static struct json *convert(struct converter *converter, int index, int depth)
{
    const yaml_node_t *node = yaml_document_get_node(&converter->document, index);
    struct json *value = NEW(converter->arena, struct json, 1), **end = &value->first;

    if (!node || depth > DEEPEST || ++converter->nodes > MOST_NODES)
        return value;
    if (node->type == YAML_SCALAR_NODE) {
        value->text = arena_strdup(converter->arena, (const char *)node->data.scalar.value);
        bool is_null =
            node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && (same(value->text, "null") || same(value->text, "~"));
        value->type = is_null || !*value->text ? JSON_NULL : JSON_STRING;
    } else if (node->type == YAML_SEQUENCE_NODE) {
        value->type = JSON_ARRAY;
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++, end = &(*end)->next)
            *end = convert(converter, *item, depth + 1);
    } else {
        value->type = JSON_OBJECT;
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top;
             pair++, end = &(*end)->next) {
            *end = convert(converter, pair->value, depth + 1);
            (*end)->key = convert(converter, pair->key, depth + 1)->text;
        }
    }
    return value;
}

static int load_yaml(struct arena *arena, const char *path, const struct json **root, struct error *error)
{
    struct converter converter = {.arena = arena};
    struct text contents = {.arena = arena};
    yaml_parser_t parser;

    if (file_read(AT_FDCWD, path, &contents, error) < 0)
        return -1;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)contents.bytes, contents.length);
    bool loaded = yaml_parser_load(&parser, &converter.document);
    if (loaded) {
        *root = convert(&converter, 1, 0);
        yaml_document_delete(&converter.document);
    } else {
        error_set(error, "%s:%zu:%zu: %s", path, parser.problem_mark.line + 1, parser.problem_mark.column + 1,
                  parser.problem ?: "not YAML");
    }
    yaml_parser_delete(&parser);
    return loaded ? 0 : -1;
}

static bool decode_base64(const char *text, struct text *bytes)
{
    const char *digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (unsigned held = 0, bits = 0; *text; text++) {
        const char *digit = strchr(digits, *text);

        if (!digit && !strchr("= \r\n", *text))
            return false;
        if (!digit)
            continue;
        held = held << 6 | (unsigned)(digit - digits);
        if ((bits += 6) >= 8)
            text_append(bytes, &(char){(char)(held >> (bits -= 8))}, 1);
    }
    return true;
}

/* A part of a kubeconfig, and the file that it is in. */
struct section {
    const char *path;
    const struct json *json;
};
typedef LIST(struct section) section_list;

/* KEY-data, or else the file at KEY, which is relative to the kubeconfig. */
static int load_part(struct section section, const char *key, struct text *part, struct error *error)
{
    const char *data = json_get_string(section.json, arena_printf(part->arena, "%s-data", key));
    const char *path = json_get_string(section.json, key);

    if (data)
        return decode_base64(data, part) ? 0 : fail(error, "%s-data is not base64", key);
    if (!path || !section.path)
        return 0;

    const char *slash = strrchr(section.path, '/');
    if (slash && *path != '/')
        path = arena_printf(part->arena, "%.*s/%s", (int)(slash - section.path), section.path, path);
    return file_read(AT_FDCWD, path, part, error) < 0 ? fail_within(error, "%s", key) : 0;
}

static int find_named(section_list files, const char *kind, const char *list, const char *name, struct section *found,
                      struct error *error)
{
    each (file, files) {
        json_each (entry, json_get(file->json, list)) {
            if (name && same(json_get_string(entry, "name"), name)) {
                *found = (struct section){file->path, json_get(entry, kind)};
                return 0;
            }
        }
    }
    return fail(error, "it has no %s \"%s\"", kind, name ?: "");
}

static int find_current(section_list files, struct section *cluster, struct section *user, struct error *error)
{
    const char *name = NULL;
    struct section context;

    each (file, files)
        name = name ?: json_get_string(file->json, "current-context");
    if (!name)
        return fail(error, "it has no current-context; set one with \"kubectl config use-context\"");
    if (find_named(files, "context", "contexts", name, &context, error) < 0 ||
        find_named(files, "cluster", "clusters", json_get_string(context.json, "cluster"), cluster, error) < 0)
        return -1;

    const char *user_name = json_get_string(context.json, "user");
    return user_name ? find_named(files, "user", "users", user_name, user, error) : 0;
}

static int refuse_unsupported(struct arena *arena, const struct json *cluster, const struct json *user,
                              struct error *error)
{
    if (json_is(json_get(user, "exec"), JSON_OBJECT))
        return fail(error,
                    "the exec plugin \"%s\" is not supported; use a token, a client certificate or a service account",
                    json_get_string(json_get(user, "exec"), "command") ?: "");
    if (json_is(json_get(user, "auth-provider"), JSON_OBJECT) || json_get_string(user, "password"))
        return fail(error, "auth-provider and passwords are not supported; use a token or a client certificate");
    if (same(lowercase(arena, json_get_string(cluster, "insecure-skip-tls-verify") ?: ""), "true"))
        return fail(error,
                    "insecure-skip-tls-verify is refused: TLS is always verified; give certificate-authority instead");
    return 0;
}

/* Without these headers, the agent would act with more rights than the kubeconfig intends. */
static strings impersonation_of(struct arena *arena, const struct json *user)
{
    strings headers = {0};

    if (json_get_string(user, "as"))
        *PUSH(arena, &headers) = arena_printf(arena, "Impersonate-User: %s", json_get_string(user, "as"));
    if (json_get_string(user, "as-uid"))
        *PUSH(arena, &headers) = arena_printf(arena, "Impersonate-Uid: %s", json_get_string(user, "as-uid"));
    json_each (group, json_get(user, "as-groups"))
        *PUSH(arena, &headers) = arena_printf(arena, "Impersonate-Group: %s", json_string(group) ?: "");
    return headers;
}

static int from_kubeconfigs(struct arena *arena, section_list files, struct credentials *credentials,
                            struct error *error)
{
    struct section cluster, user = {0};
    struct text token = {.arena = arena};

    if (find_current(files, &cluster, &user, error) < 0 ||
        refuse_unsupported(arena, cluster.json, user.json, error) < 0)
        return -1;
    if (load_part(cluster, "certificate-authority", &credentials->authority, error) < 0 ||
        load_part(user, "client-certificate", &credentials->certificate, error) < 0 ||
        load_part(user, "client-key", &credentials->key, error) < 0 || load_part(user, "tokenFile", &token, error) < 0)
        return -1;
    credentials->token = token.length ? trim(token.bytes) : json_get_string(user.json, "token");
    credentials->impersonation = impersonation_of(arena, user.json);
    credentials->server = json_get_string(cluster.json, "server");
    credentials->server_name = json_get_string(cluster.json, "tls-server-name");
    credentials->proxy = json_get_string(cluster.json, "proxy-url");
    return credentials->server ? 0 : fail(error, "its cluster has no server");
}

struct kubeconfigs kubeconfigs_find(struct arena *arena, const char *option)
{
    strings named = {0};

    if (!option)
        return (struct kubeconfigs){split(arena, getenv("KUBECONFIG") ?: "", ":"), true};
    *PUSH(arena, &named) = option;
    return (struct kubeconfigs){named, false};
}

bool in_cluster(void)
{
    return getenv("KUBERNETES_SERVICE_HOST") != NULL;
}

static int from_service_account(struct arena *arena, struct credentials *credentials, struct error *error)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST") ?: "", *port = getenv("KUBERNETES_SERVICE_PORT") ?: "443";
    struct text token = {.arena = arena};

    if (file_read(AT_FDCWD, SERVICE_ACCOUNT "token", &token, error) < 0 ||
        file_read(AT_FDCWD, SERVICE_ACCOUNT "ca.crt", &credentials->authority, error) < 0)
        return fail_within(error, "the pod's service account");
    credentials->token = trim(token.bytes);
    credentials->server = arena_printf(arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    return 0;
}

int credentials_load(struct arena *arena, struct kubeconfigs kubeconfigs, struct credentials *credentials,
                     struct error *error)
{
    const char *paths = join(arena, kubeconfigs.paths, ":");
    section_list files = {0};

    *credentials = (struct credentials){.authority.arena = arena, .certificate.arena = arena, .key.arena = arena};
    each (path, kubeconfigs.paths) {
        struct section file = {.path = *path};

        if (load_yaml(arena, *path, &file.json, error) == 0)
            *PUSH(arena, &files) = file;
        else if (!kubeconfigs.are_from_environment || error->code != ENOENT)
            return -1;
    }
    if (files.count)
        return from_kubeconfigs(arena, files, credentials, error) < 0 ? fail_within(error, "%s", paths) : 0;
    if (kubeconfigs.paths.count && !in_cluster())
        return fail(error, "KUBECONFIG names no file that exists: %s", paths);
    return from_service_account(arena, credentials, error);
}
