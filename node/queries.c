#include "node/queries.h"

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/process.h"
#include "engine/hook_call.h"
#include "node/protocol.h"

#define QUERY_TIMEOUT (20 * SECOND)
/* For the longest recording, and for naming its functions. */
#define RECORDING_TIMEOUT (3 * MINUTE)

/* An answer's memory counts against the limit of the agent's container. */
enum { LONGEST_OUTPUT = 16 << 20 };

static int start(struct queries *queries, struct job *job, strings arguments, bool may_record, struct error *error)
{
    SCOPED_ARENA(scratch);
    strings command;

    if (own_command(&scratch, "oci-perf-cluster", queries->config, &command, error) < 0)
        return -1;
    *PUSH(&scratch, &command) = "--node";
    if (may_record)
        *PUSH(&scratch, &command) = "--may-record";
    *PUSH(&scratch, &command) = "--";
    each (argument, arguments)
        *PUSH(&scratch, &command) = *argument;
    return job_start(job, command, -1, may_record ? RECORDING_TIMEOUT : QUERY_TIMEOUT, error);
}

static const char *finish(struct arena *arena, struct job *job)
{
    SCOPED_FD file = job_finish(job);
    struct text answer = {.arena = arena};
    struct error error;

    if (file_read(AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", file), &answer, &error) < 0)
        return answer_of_failure(arena, EXIT_FAILURE, error.message);
    return answer.length > LONGEST_OUTPUT
               ? answer_of_failure(arena, EXIT_FAILURE, "its part is over 16 MiB; select fewer runs")
               : text_string(&answer);
}

/* The front is not trusted, so this process itself has the API server check the token. */
static int check_token(struct arena *arena, const struct queries *queries, const char *token, struct error *error)
{
    struct text body = {.arena = arena};
    struct json_writer writer = {.out = &body};
    struct api_answer answer;

    if (!queries->profiler)
        return fail(error, "it has no --profiler; the chart gives it one unless it is unprivileged");
    put_object(&writer, NULL);
    put_object(&writer, "spec");
    put_string(&writer, "token", token);
    put_strings(&writer, "audiences", STRINGS(PROFILER_AUDIENCE));
    end_object(&writer);
    end_object(&writer);

    const struct api_request request = {"POST",
                                        "/apis/authentication.k8s.io/v1/tokenreviews",
                                        body.bytes,
                                        "check the token",
                                        "this identity lacks the permission; apply the chart's RBAC",
                                        "the server has no TokenReviews",
                                        true};
    if (api_call(arena, queries->api, &request, &answer, error) != API_DONE)
        return -1;

    const struct json *status = json_get(answer.body, "status");
    const char *user =
        arena_printf(arena, "system:serviceaccount:%s", join(arena, split(arena, queries->profiler, "/"), ":"));
    if (!json_get_bool(status, "authenticated") || !same(json_get_string(json_get(status, "user"), "username"), user))
        return fail(error, "the token is not a valid one of the ServiceAccount %s", queries->profiler);
    return 0;
}

/* A recording takes longer than a scrape can wait. So it runs on, and the same question later gets its result. */
static const char *record(struct arena *arena, struct queries *queries, strings arguments, const char *token)
{
    uint64_t hash = hash_string(arena_printf(arena, "%s %s", token, join(arena, arguments, "\n")));
    struct job *job = &queries->recording;
    struct error error;

    if (job->pid && hash == queries->recording_hash && job_is_over(job))
        return finish(arena, job);
    if (job->pid && hash != queries->recording_hash && job_is_over(job))
        finish(arena, job);
    if (job->pid && hash != queries->recording_hash)
        return answer_of_failure(arena, EXIT_FAILURE, "it is busy with another \"stat\"; try again in a minute");
    if (!job->pid &&
        (check_token(arena, queries, token, &error) < 0 || start(queries, job, arguments, true, &error) < 0))
        return answer_of_failure(arena, EXIT_FAILURE, error.message);
    queries->recording_hash = hash;
    return arena_printf(arena, "%d 0\n", STATUS_WAIT);
}

const char *queries_answer(struct arena *arena, struct queries *queries, strings words)
{
    const char *token = NULL;
    strings arguments = {0};
    struct error error;
    struct job job;

    each (word, words) {
        if (starts_with(*word, "argument="))
            *PUSH(arena, &arguments) = *word + strlen("argument=");
        else if (starts_with(*word, "token="))
            token = *word + strlen("token=");
    }
    if (token)
        return record(arena, queries, arguments, token);
    if (start(queries, &job, arguments, false, &error) < 0)
        return answer_of_failure(arena, EXIT_FAILURE, error.message);
    process_wait(job.pidfd, job.deadline_ns);
    return finish(arena, &job);
}

void queries_close(struct queries *queries)
{
    SCOPED_FD answer = queries->recording.pid ? job_finish(&queries->recording) : -1;
}
