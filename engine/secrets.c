#include "engine/secrets.h"

#include "base/child.h"
#include "base/file.h"
#include "base/json.h"
#include "model/report.h"

#include <ctype.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALPHANUMERIC DIGITS CAPITALS "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS ALPHANUMERIC "_-."
#define SPACES " \t\r\n"

enum { LONGEST_SHORT_NUMBER = 5, SHORTEST_RANDOM_TEXT = 20, SHORTEST_HIDDEN_IN_OUTPUT = 4, DEEPEST_SCRIPT = 4 };

#define CREDENTIAL_ENDINGS                                                                                             \
    "password passwd pass passphrase pwd pw pin secret token key auth authorization bearer credential credentials "    \
    "creds cookie session signature sig dsn jwt"
#define CREDENTIAL_PARTS "passw secret credential token"

/* Programs whose password follows an option of one letter. */
static const struct {
    const char *program_start, *option;
} password_options[] = {{"mysql", "-p"},  {"mariadb", "-p"}, {"mongo", "-p"},     {"sshpass", "-p"},
                        {"login", "-p"},  {"sqlcmd", "-P"},  {"mosquitto", "-P"}, {"redis", "-a"},
                        {"valkey", "-a"}, {"memtier", "-a"}, {"ldap", "-w"}};

static bool is_short_number(const char *text)
{
    return strlen(text) <= LONGEST_SHORT_NUMBER && !text[strspn(text, DIGITS ".")];
}

/* Returns the value's number, counted from 1. */
static size_t remember(struct secrets *secrets, const char *value)
{
    each (known, secrets->values)
        if (same(*known, value))
            return (size_t)(known - secrets->values.items) + 1;
    *PUSH(secrets->arena, &secrets->values) = value;
    return secrets->values.count;
}

/* A program may print the password of user:password@host by itself. */
static void remember_password_in(struct secrets *secrets, const char *value)
{
    const char *host = strrchr(value, '@'), *user = strstr(value, "://") ? strstr(value, "://") + 1 : value;
    const char *colon = host && user < host ? memchr(user, ':', (size_t)(host - user)) : NULL;

    if (colon)
        remember(secrets, arena_strndup(secrets->arena, colon + 1, (size_t)(host - colon) - 1));
}

/* `word`, with everything from `secret` on replaced by the mark. `secret` points into `word`. */
static const char *hide_from(struct secrets *secrets, const char *word, const char *secret)
{
    size_t number = remember(secrets, secret);

    remember_password_in(secrets, secret);
    return arena_printf(secrets->arena, "%.*s" HIDDEN_MARK "%s]", (int)(secret - word), word,
                        secrets->are_numbered ? arena_printf(secrets->arena, "-%zu", number) : "");
}

/* "--api-key" names a credential whatever its value. "--max-tokens" does unless its value is a short number. */
static bool names_credential(const char *name, size_t length, const char *value)
{
    SCOPED_ARENA(scratch);
    const char *lower = lowercase(&scratch, arena_strndup(&scratch, name, length));
    strings endings = split(&scratch, CREDENTIAL_ENDINGS, " "), parts = split(&scratch, CREDENTIAL_PARTS, " ");

    each (ending, endings)
        if (ends_with(lower, *ending))
            return true;
    each (part, parts)
        if (strstr(lower, *part) && !is_short_number(value))
            return true;
    return false;
}

static bool is_variable_name(const char *name, size_t length)
{
    return strspn(name, CAPITALS DIGITS "_") >= length && !isdigit((unsigned char)*name);
}

/* Long, and with digits among its letters or with many of both cases, as API keys are. */
static bool looks_random(const char *text, size_t length)
{
    size_t digits = 0, capitals = 0;

    for (size_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)text[i]) != 0;
        capitals += isupper((unsigned char)text[i]) != 0;
    }
    if (length < SHORTEST_RANDOM_TEXT || digits == length)
        return false;
    return digits >= 2 || (capitals > length / 3 && capitals < length);
}

static bool has_random_part(const char *name, size_t length)
{
    for (size_t at = 0, part; at < length; at += part + 1)
        if (looks_random(name + at, part = strspn(name + at, ALPHANUMERIC)))
            return true;
    return false;
}

/* Where the secret that belongs to the name begins, as in NAME=VALUE, "name": "VALUE" or --name VALUE; or NULL. */
static const char *secret_after_name(const char *name, size_t length)
{
    const char *sign = name + length + strspn(name + length, "\\\"'");
    const char *value = *sign ? sign + 1 + strspn(sign + 1, SPACES) : sign;
    bool takes_next_word = *name == '-' || strncasecmp(name, "bearer ", strlen("bearer ")) == 0;

    if (!*value || !(*sign == '=' || *sign == ':' || (strchr(SPACES ",", *sign) && takes_next_word)))
        return NULL;
    if (*sign == '=' && is_variable_name(name, length) && !is_short_number(value))
        return value;
    if (*sign == ':' && !starts_with(sign, "://") && sign[strcspn(sign, SPACES "@")] == '@')
        return name; /* user:password@host */
    return names_credential(name, length, value) ? value : NULL;
}

/* What follows "://" in the first URL that has a user or a password; or NULL. */
static const char *find_url_user(const char *word)
{
    for (const char *at = word; (at = strstr(at, "://"));) {
        at += strlen("://");
        if (at[strcspn(at, SPACES "/@")] == '@')
            return at;
    }
    return NULL;
}

/* Where the first secret in a word begins; or NULL. All that follows is taken to be part of it. */
static const char *find_secret(const char *word)
{
    bool is_path = *word == '/' || starts_with(word, "./");
    const char *url_user = find_url_user(word);

    for (const char *at = word + strcspn(word, NAME_CHARACTERS); *at; at += strcspn(at, NAME_CHARACTERS)) {
        size_t length = strspn(at, NAME_CHARACTERS);
        const char *secret = secret_after_name(at, length);

        if (url_user && url_user <= at)
            return url_user;
        if (!is_path && has_random_part(at, length))
            return at;
        if (secret)
            return secret;
        at += length;
    }
    return NULL;
}

static const char *hide_in_word(struct secrets *secrets, const char *word)
{
    bool is_known = strlen(word) >= SHORTEST_HIDDEN_IN_OUTPUT && strings_contain(secrets->values, word);
    const char *secret = is_known ? word : find_secret(word);

    return secret ? hide_from(secrets, word, secret) : word;
}

/* Hides the value of NAME=VALUE, unless that is a short number under a harmless name. */
static const char *hide_variable(struct secrets *secrets, const char *variable)
{
    const char *value = strchr(variable, '=');

    if (!value || !*++value)
        return variable;
    if (is_short_number(value) && !names_credential(variable, (size_t)(value - variable) - 1, value))
        return variable;
    return hide_from(secrets, variable, value);
}

/* `option` may be any word. */
static bool takes_credential(const char *option, const char *value)
{
    return *option == '-' && !strchr(option, '=') && names_credential(option, strlen(option), value);
}

/* What the words of a command so far say about the next. */
struct command_state {
    const char *previous;
    const char *password_option; /* of the last program in password_options that was named; or NULL */
    bool follows_env;            /* `env` or `export`, and only variables and options since */
};

static void advance(struct command_state *state, const char *word)
{
    const char *program = basename(word);

    state->previous = word;
    state->follows_env =
        same(program, "env") || same(word, "export") || (state->follows_env && (*word == '-' || strchr(word, '=')));
    for (size_t i = 0; i < LENGTH(password_options); i++)
        if (starts_with(program, password_options[i].program_start))
            state->password_option = password_options[i].option;
}

/* Whether `option` takes user:password, as do curl's -u, also at the end of other letters, and ab's -A. */
static bool takes_user(const char *option)
{
    bool is_letters = *option == '-' && !option[1 + strspn(option + 1, ALPHANUMERIC)];

    return (is_letters && ends_with(option, "u")) || same(option, "-A") || ends_with(option, "-user");
}

/* NULL unless the word is, or ends in, the value of an option that takes a credential. */
static const char *credential_of_option(const struct command_state *state, const char *word)
{
    const char *option = state->password_option, *previous = state->previous;
    bool has_password = strchr(word, ':') && !strstr(word, "://");

    if (takes_credential(previous, word) || same(previous, option) || (takes_user(previous) && has_password))
        return word;
    if (option && starts_with(word, option) && word[strlen(option)])
        return word + strlen(option);
    if (has_password && starts_with(word, "-u"))
        return word + strlen("-u");
    return has_password && starts_with(word, "--user=") ? word + strlen("--user=") : NULL;
}

static strings hide_in_command(struct secrets *secrets, strings words, unsigned depth);

/* A script for `sh -c`, or a command as a JSON array, keeps its text unless it has a secret. */
static const char *hide_in_script(struct secrets *secrets, const char *script, unsigned depth)
{
    const struct json *array;
    strings words;

    if (json_parse(secrets->arena, script, strlen(script), &array, &(struct error){0}) == 0 &&
        json_is(array, JSON_ARRAY))
        words = json_strings(secrets->arena, array);
    else if (command_split(secrets->arena, script, &words, NULL, &(struct error){0}) < 0)
        words = split(secrets->arena, script, SPACES);

    strings hidden = hide_in_command(secrets, words, depth + 1);
    return strings_equal(words, hidden) ? script : join(secrets->arena, hidden, " ");
}

static strings hide_in_command(struct secrets *secrets, strings words, unsigned depth)
{
    struct command_state state = {.previous = ""};
    strings hidden = {0};

    each (word, words) {
        bool is_script = strpbrk(*word, SPACES) && *state.previous == '-' && ends_with(state.previous, "c");
        const char *credential = credential_of_option(&state, *word), *shown;

        if (credential)
            shown = hide_from(secrets, *word, credential);
        else if (is_script && depth < DEEPEST_SCRIPT)
            shown = hide_in_script(secrets, *word, depth);
        else if (state.follows_env && **word != '-' && strchr(*word, '='))
            shown = hide_variable(secrets, *word);
        else
            shown = hide_in_word(secrets, *word);
        *PUSH(secrets->arena, &hidden) = shown;
        advance(&state, *word);
    }
    return hidden;
}

static void remember_own_environment(struct secrets *secrets, const char *prefix)
{
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, prefix))
            hide_variable(secrets, *variable);
}

/* NAME and PREFIX* take their values from this process's environment, and the container may print those values. */
static const char *hide_environment_option(struct secrets *secrets, const char *variable)
{
    if (strchr(variable, '='))
        return hide_variable(secrets, variable);
    remember_own_environment(secrets, ends_with(variable, "*")
                                          ? arena_strndup(secrets->arena, variable, strlen(variable) - 1)
                                          : arena_printf(secrets->arena, "%s=", variable));
    return variable;
}

static void remember_environment_file(struct secrets *secrets, const char *path)
{
    struct text contents = {.arena = secrets->arena};

    file_read(AT_FDCWD, path, &contents, &(struct error){0}); /* the engine says what is wrong with it */

    strings lines = split(secrets->arena, text_string(&contents), "\r\n");
    each (line, lines)
        hide_environment_option(secrets, *line);
}

static const char *hide_in_option(struct secrets *secrets, const struct run_option *option)
{
    const char *name = option->name, *value = option->value;

    if (same(name, "--env-host"))
        remember_own_environment(secrets, "");
    if (!value)
        return NULL;
    if (same(name, "-e") || same(name, "--env") || same(name, "--env-merge"))
        return hide_environment_option(secrets, value);
    if (same(name, "--env-file"))
        remember_environment_file(secrets, value);
    if (takes_credential(name, value))
        return hide_from(secrets, value, value);
    if (same(name, "--entrypoint") || ends_with(name, "-cmd"))
        value = hide_in_script(secrets, value, 0);
    return value == option->value ? hide_in_word(secrets, value) : value;
}

struct run_arguments secrets_hide_arguments(struct secrets *secrets, const struct run_arguments *arguments)
{
    struct run_arguments hidden = {0};

    each (option, arguments->options)
        *PUSH(secrets->arena, &hidden.options) = (struct run_option){option->name, hide_in_option(secrets, option)};
    if (!arguments->job.count)
        return hidden;

    /* The image is no secret, but its name may tell the program. */
    const char *image = arguments->job.items[0];
    strings command = {0};
    *PUSH(secrets->arena, &command) =
        run_option_value(arguments, "--entrypoint")
            ?: arena_strndup(secrets->arena, basename(image), strcspn(basename(image), ":@"));
    for (size_t i = 1; i < arguments->job.count; i++)
        *PUSH(secrets->arena, &command) = arguments->job.items[i];
    hidden.job = hide_in_command(secrets, command, 0);
    hidden.job.items[0] = image;
    return hidden;
}

const char *secrets_hide_output(const struct secrets *secrets, const char *output)
{
    struct text hidden = {.arena = secrets->arena};

    for (const char *at = output; *at;) {
        size_t longest = 0;

        each (value, secrets->values)
            if (starts_with(at, *value))
                longest = MAX(longest, strlen(*value));
        if (longest >= SHORTEST_HIDDEN_IN_OUTPUT) {
            text_add(&hidden, HIDDEN_MARK "]");
            at += longest;
        } else {
            text_append(&hidden, at++, 1);
        }
    }
    return text_string(&hidden);
}
