#include "node/api.h"

#include "base/clock.h"
#include "base/file.h"
#include "node/stop.h"

#include <curl/curl.h>
#include <sys/mman.h>

enum { TIMEOUT_SECONDS = 10, LONGEST_ANSWER = 1 << 20 };

struct request {
    struct arena *arena;
    CURL *curl;
    CURLU *url;
    struct curl_slist *headers, *redirections;
    struct text answer;
    int authority; /* a file in memory, or -1 */
    char problem[CURL_ERROR_SIZE];
};

static void request_free(struct request *request)
{
    curl_easy_cleanup(request->curl);
    curl_url_cleanup(request->url);
    curl_slist_free_all(request->headers);
    curl_slist_free_all(request->redirections);
    fd_close(&request->authority);
}

static size_t on_data(char *bytes, size_t size, size_t count, void *answer)
{
    if (((struct text *)answer)->length < LONGEST_ANSWER)
        text_append(answer, bytes, size * count);
    return size * count;
}

static int on_progress(void *api, curl_off_t down_total, curl_off_t down, curl_off_t up_total, curl_off_t up)
{
    (void)down_total, (void)down, (void)up_total, (void)up;
    return stop_wait(((const struct api *)api)->stop_fd, 0);
}

static const char *url_part(struct request *request, CURLUPart which)
{
    char *part = NULL;

    curl_url_get(request->url, which, &part, 0);
    const char *copy = arena_strdup(request->arena, part ?: "");
    curl_free(part);
    return copy;
}

static int set_address(struct request *request, const struct credentials *credentials, const char *path,
                       struct error *error)
{
    const char *server = credentials->server;
    const char *url =
        arena_printf(request->arena, "%.*s%s", (int)(strlen(server) - ends_with(server, "/")), server, path);

    if (curl_url_set(request->url, CURLUPART_URL, url, CURLU_DEFAULT_SCHEME) != CURLUE_OK)
        return fail(error, "\"%s\" is not a server's address", server);

    const char *host = url_part(request, CURLUPART_HOST), *scheme = url_part(request, CURLUPART_SCHEME);
    bool is_local = same(host, "localhost") || same(host, "127.0.0.1") || same(host, "[::1]");
    if (!same(scheme, "https") && !(is_local && same(scheme, "http")))
        return fail(error, "%s is refused: a server on another machine must speak https", server);
    if (credentials->server_name) {
        request->redirections = curl_slist_append(NULL, arena_printf(request->arena, "::%s:", host));
        curl_easy_setopt(request->curl, CURLOPT_CONNECT_TO, request->redirections);
        curl_url_set(request->url, CURLUPART_HOST, credentials->server_name, 0);
    }
    if (credentials->proxy || is_local)
        curl_easy_setopt(request->curl, CURLOPT_PROXY, credentials->proxy ?: "");
    curl_easy_setopt(request->curl, CURLOPT_CURLU, request->url);
    return 0;
}

static void set_pem(struct request *request, CURLoption option, const struct text *pem)
{
    if (pem->length)
        curl_easy_setopt(request->curl, option, &((struct curl_blob){pem->bytes, pem->length, CURL_BLOB_COPY}));
}

static void add_header(struct request *request, const char *header)
{
    request->headers = curl_slist_append(request->headers, printable(request->arena, header));
}

/* Trusts only this authority. It goes through a memfd: libcurl takes a blob from 7.77 on, and RHEL 9 has 7.76. */
static int set_authority(struct request *request, const struct text *pem, struct error *error)
{
    if (!pem->length)
        return 0;
    request->authority = memfd_create("authority", MFD_CLOEXEC);
    if (request->authority < 0 || write_all(request->authority, pem->bytes, pem->length) < 0)
        return fail_errno(error, "cannot hand the cluster's certificate authority to libcurl");
    curl_easy_setopt(request->curl, CURLOPT_CAINFO,
                     arena_printf(request->arena, "/proc/self/fd/%d", request->authority));
    curl_easy_setopt(request->curl, CURLOPT_CAPATH, NULL);
    return 0;
}

static void set_identity(struct request *request, const struct credentials *credentials)
{
    set_pem(request, CURLOPT_SSLCERT_BLOB, &credentials->certificate);
    set_pem(request, CURLOPT_SSLKEY_BLOB, &credentials->key);
    if (credentials->token)
        add_header(request, arena_printf(request->arena, "Authorization: Bearer %s", credentials->token));
    each (header, credentials->impersonation)
        add_header(request, *header);
}

static const char *advice_for(const struct api_request *asked, long status)
{
    switch (status) {
    case 401:
        return "the credentials are wrong or have expired";
    case 403:
        return asked->if_forbidden;
    case 404:
        return asked->if_missing;
    case 409:
        return "it changed meanwhile";
    case 429:
        return "the server is busy";
    default:
        return status < 500 ? "the server refused" : "the server failed";
    }
}

static enum api_result classify_answer(const struct api_request *asked, const struct api_answer *answer,
                                       struct error *error)
{
    long status = answer->status;

    if (status / 100 == 2)
        return API_DONE;
    error_set(error, "cannot %s: HTTP %ld: %s (%.300s)", asked->purpose, status, advice_for(asked, status),
              json_get_string(answer->body, "message") ?: "no message");
    /* A 401 may be a token that was just being rotated. */
    return status == 401 || status == 408 || status == 409 || status == 429 || status >= 500 ? API_TRANSIENT
                                                                                             : API_PERMANENT;
}

enum api_result api_call(struct arena *arena, const struct api *api, const struct api_request *asked,
                         struct api_answer *answer, struct error *error)
{
    CLEANUP(request_free)
    struct request request = {arena, curl_easy_init(), curl_url(), .answer.arena = arena, .authority = -1};
    struct credentials credentials;
    curl_off_t retry_after = 0;

    *answer = (struct api_answer){0};
    if (credentials_load(arena, api->kubeconfigs, &credentials, error) < 0 ||
        set_address(&request, &credentials, asked->path, error) < 0)
        return API_PERMANENT;
    if (set_authority(&request, &credentials.authority, error) < 0)
        return API_TRANSIENT;
    add_header(&request, same(asked->method, "PATCH") ? "Content-Type: application/merge-patch+json"
                                                      : "Content-Type: application/json");
    if (!asked->wants_whole)
        add_header(&request, "Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json");
    set_identity(&request, &credentials);
    curl_easy_setopt(request.curl, CURLOPT_HTTPHEADER, request.headers);
    curl_easy_setopt(request.curl, CURLOPT_CUSTOMREQUEST, asked->method);
    if (asked->body)
        curl_easy_setopt(request.curl, CURLOPT_POSTFIELDS, asked->body);
    curl_easy_setopt(request.curl, CURLOPT_USERAGENT, "oci-perf-node/" VERSION);
    curl_easy_setopt(request.curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(request.curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(request.curl, CURLOPT_ERRORBUFFER, request.problem);
    curl_easy_setopt(request.curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(request.curl, CURLOPT_WRITEDATA, &request.answer);
    curl_easy_setopt(request.curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(request.curl, CURLOPT_XFERINFODATA, api);
    curl_easy_setopt(request.curl, CURLOPT_NOPROGRESS, 0L);

    CURLcode code = curl_easy_perform(request.curl);
    curl_easy_getinfo(request.curl, CURLINFO_RESPONSE_CODE, &answer->status);
    /* A server that refuses a request may end the stream without reading it. Its status still tells why. */
    if (code != CURLE_OK && answer->status < 400) {
        error_set(error, "cannot reach %s: %s", credentials.server,
                  *request.problem ? request.problem : curl_easy_strerror(code));
        return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
                       code == CURLE_SSL_CACERT_BADFILE
                   ? API_PERMANENT
                   : API_TRANSIENT;
    }
    curl_easy_getinfo(request.curl, CURLINFO_RETRY_AFTER, &retry_after);
    answer->retry_after_ns = (uint64_t)MIN(MAX(retry_after, 0), 3600) * SECOND;
    json_parse(arena, text_string(&request.answer), request.answer.length, &answer->body, error);
    return classify_answer(asked, answer, error);
}

bool is_api_name(const char *name)
{
    return name && *name && *name != '.' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")];
}
