#include "node/kubeconfig.h"

#include "base/file.h"
#include "base/json.h"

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

/* KEY-data, or else the file at KEY, which is relative to the kubeconfig. */
static int load_part(const char *kubeconfig, const struct json *object, const char *key, struct text *part,
                     struct error *error)
{
    const char *data = json_get_string(object, arena_printf(part->arena, "%s-data", key));
    const char *path = json_get_string(object, key), *slash = strrchr(kubeconfig, '/');

    if (data)
        return decode_base64(data, part) ? 0 : fail(error, "%s-data is not base64", key);
    if (path && *path != '/' && slash)
        path = arena_printf(part->arena, "%.*s/%s", (int)(slash - kubeconfig), kubeconfig, path);
    return path && file_read(AT_FDCWD, path, part, error) < 0 ? fail_within(error, "%s", key) : 0;
}

static int find_named(const struct json *root, const char *kind, const char *list, const char *name,
                      const struct json **found, struct error *error)
{
    json_each (entry, json_get(root, list)) {
        if (name && same(json_get_string(entry, "name"), name)) {
            *found = json_get(entry, kind);
            return 0;
        }
    }
    return fail(error, "it has no %s \"%s\"", kind, name ?: "");
}

static int from_kubeconfig(struct arena *arena, const char *path, const struct json *root,
                           struct credentials *credentials, struct error *error)
{
    const struct json *context, *cluster, *user = NULL;
    struct text token = {.arena = arena};

    if (!json_get_string(root, "current-context"))
        return fail(error, "it has no current-context; set one with \"kubectl config use-context\"");
    if (find_named(root, "context", "contexts", json_get_string(root, "current-context"), &context, error) < 0 ||
        find_named(root, "cluster", "clusters", json_get_string(context, "cluster"), &cluster, error) < 0 ||
        (json_get_string(context, "user") &&
         find_named(root, "user", "users", json_get_string(context, "user"), &user, error) < 0))
        return -1;
    if (json_is(json_get(user, "exec"), JSON_OBJECT))
        return fail(error,
                    "the exec plugin \"%s\" is not supported; use a token, a client certificate or a service account",
                    json_get_string(json_get(user, "exec"), "command") ?: "");
    if (json_is(json_get(user, "auth-provider"), JSON_OBJECT) || json_get_string(user, "password"))
        return fail(error, "auth-provider and passwords are not supported; use a token or a client certificate");
    if (same(lowercase(arena, json_get_string(cluster, "insecure-skip-tls-verify") ?: ""), "true"))
        return fail(error,
                    "insecure-skip-tls-verify is refused: TLS is always verified; give certificate-authority instead");
    if (load_part(path, cluster, "certificate-authority", &credentials->authority, error) < 0 ||
        load_part(path, user, "client-certificate", &credentials->certificate, error) < 0 ||
        load_part(path, user, "client-key", &credentials->key, error) < 0 ||
        load_part(path, user, "tokenFile", &token, error) < 0)
        return -1;
    credentials->token = token.length ? trim(token.bytes) : json_get_string(user, "token");
    credentials->server = json_get_string(cluster, "server");
    credentials->server_name = json_get_string(cluster, "tls-server-name");
    credentials->proxy = json_get_string(cluster, "proxy-url");
    return credentials->server ? 0 : fail(error, "its cluster has no server");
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

int credentials_load(struct arena *arena, const char *kubeconfig, struct credentials *credentials, struct error *error)
{
    const struct json *root = NULL;

    *credentials = (struct credentials){.authority.arena = arena, .certificate.arena = arena, .key.arena = arena};
    if (!kubeconfig)
        return from_service_account(arena, credentials, error);
    if (load_yaml(arena, kubeconfig, &root, error) < 0)
        return -1;
    return from_kubeconfig(arena, kubeconfig, root, credentials, error) < 0 ? fail_within(error, "%s", kubeconfig) : 0;
}
