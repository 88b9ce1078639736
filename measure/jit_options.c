#include "measure/jit_options.h"

#include "base/child.h"
#include "base/clock.h"

static const struct {
    const char *name, *options;
    bool replaces;
} variables[] = {
    /*
     * A JVM writes its map as it exits, so it must not reuse the addresses of old code. Before
     * Java 17 it writes none.
     */
    {"JAVA_TOOL_OPTIONS",
     "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+PreserveFramePointer -XX:+DumpPerfMapAtExit "
     "-XX:-MethodFlushing",
     false},
    {"NODE_OPTIONS", "--perf-basic-prof-only-functions --interpreted-frames-native-stack", false},
    {"PYTHONPERFSUPPORT", "1", true},
};

/*
 * A JVM interprets a method that mostly waits, and its map names only methods that are compiled and not inlined. So the
 * program's methods, and those of locks and futures, are compiled after their first call. The last matching pattern
 * counts.
 */
#define COMMAND " -XX:CompileCommand="
#define NAMED(methods) COMMAND "CompileThresholdScaling," methods ",0.005" COMMAND "dontinline," methods ",true"
#define AS_USUAL(methods) COMMAND "CompileThresholdScaling," methods ",1.0" COMMAND "dontinline," methods ",false"
/* clang-format off */
static const char java_options_for_waits[] = COMMAND "quiet"
    NAMED("*.*") AS_USUAL("java*.*") AS_USUAL("jdk*.*") AS_USUAL("sun*.*")
    NAMED("java/util/concurrent/locks/*.*") NAMED("java/util/concurrent/FutureTask.*");
/* clang-format on */

/* The NAME=VALUE lines of the image's configuration. A job with --rootfs has no image, and so none. */
static strings image_environment(struct launcher *launcher, const struct job *job)
{
    struct arena *arena = launcher->context->arena;
    struct text answer = {.arena = arena};
    const struct json *list = NULL;
    struct error error;

    if (run_flag_is_set(&job->arguments, "--rootfs") || run_flag_is_set(&job->arguments, "--unsetenv-all"))
        return (strings){0};
    child_run(launcher_engine_command(
                  launcher, STRINGS("image", "inspect", "--format={{json .Config.Env}}", job->arguments.job.items[0])),
              (struct child_streams){.output = &answer}, monotonic_ns() + MINUTE, &error);
    json_parse(arena, text_string(&answer), answer.length, &list, &error);
    return json_strings(arena, list);
}

/* Applies "NAME=VALUE"; or "NAME" or "PREFIX*", which pass this process's own variable on. */
static void apply(const char *setting, const char *name, const char **value)
{
    size_t length = strcspn(setting, "=");
    bool is_prefix = !setting[length] && ends_with(setting, "*");

    if (is_prefix ? strncmp(setting, name, length - 1) == 0 : length == strlen(name) && starts_with(setting, name))
        *value = setting[length] ? setting + length + 1 : getenv(name) ?: *value;
}

/* The engines apply the image, the host's environment, the files and then --env, in whatever order those are given. */
static const char *value_in_job(struct arena *arena, const struct job *job, strings image, const char *name)
{
    const char *value = NULL;

    each (setting, image)
        apply(*setting, name, &value);
    each (option, job->arguments.options)
        if (same(option->name, "--unsetenv") && same(option->value, name))
            value = NULL;
    if (run_flag_is_set(&job->arguments, "--env-host"))
        apply(name, name, &value);
    each (option, job->arguments.options) {
        struct text file = {.arena = arena};

        if (!same(option->name, "--env-file") ||
            file_read(AT_FDCWD, option->value ?: "", &file, &(struct error){0}) < 0)
            continue;

        const strings lines = split(
            arena, text_string(&file) + (starts_with(text_string(&file), "\ufeff") ? strlen("\ufeff") : 0), "\r\n");
        each (line, lines)
            apply(*line, name, &value);
    }
    each (option, job->arguments.options)
        if ((same(option->name, "--env") || same(option->name, "-e")) && option->value)
            apply(option->value, name, &value);
    return value;
}

label_list jit_variables(struct launcher *launcher, const struct job *job, bool is_for_waits)
{
    struct arena *arena = launcher->context->arena;
    const strings image = image_environment(launcher, job);
    label_list result = {0};

    for (size_t i = 0; i < LENGTH(variables); i++) {
        const char *own = variables[i].replaces ? NULL : value_in_job(arena, job, image, variables[i].name);

        *PUSH(arena, &result) = (struct label){
            variables[i].name, arena_printf(arena, "%s%s%s%s", own ?: "", own ? " " : "", variables[i].options,
                                            i == 0 && is_for_waits ? java_options_for_waits : "")};
    }
    return result;
}
