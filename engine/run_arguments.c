#include "engine/run_arguments.h"

/* Every other option takes a value. */
#define FLAG_LETTERS "diPqt"
#define FLAGS                                                                                                          \
    "--detach --disable-content-trust --env-host --help --http-proxy --init --interactive --no-healthcheck "           \
    "--no-hostname --no-hosts --oom-kill-disable --passwd --privileged --publish-all --quiet --read-only "             \
    "--read-only-tmpfs --replace --rm --rmi --rootfs --sig-proxy --tls-verify --tty --unsetenv-all --use-api-socket"

#define OPTIONS_WITHOUT_EFFECT                                                                                         \
    "--authfile --cidfile --conmon-pidfile --creds -d --detach -h --hostname -l --label --label-file --name "          \
    "--pidfile --pull -q --quiet --replace --rm --rmi --tls-verify"

/* take_long and take_letters return whether they have consumed `next` as a value. */

static bool take_long(struct arena *arena, struct run_arguments *arguments, const char *word, const char *next)
{
    const char *equals = strchr(word, '=');
    bool takes_next = !equals && !strings_contain(split(arena, FLAGS, " "), word);
    const char *value = equals ? equals + 1 : takes_next ? next : NULL;

    *PUSH(arena, &arguments->options) = (struct run_option){arena_strndup(arena, word, strcspn(word, "=")), value};
    return takes_next;
}

static bool take_letters(struct arena *arena, struct run_arguments *arguments, const char *word, const char *next)
{
    for (const char *letter = word + 1; *letter; letter++) {
        struct run_option *option = PUSH(arena, &arguments->options);

        option->name = arena_printf(arena, "-%c", *letter);
        if (strchr(FLAG_LETTERS, *letter) && letter[1] != '=')
            continue;
        option->value = letter[1] ? letter + 1 + (letter[1] == '=') : next;
        return !letter[1];
    }
    return false;
}

struct run_arguments run_arguments_parse(struct arena *arena, strings words)
{
    struct run_arguments arguments = {.words = words};
    size_t i = 0;

    for (; i < words.count && *words.items[i] == '-'; i++) {
        const char *word = words.items[i], *next = i + 1 < words.count ? words.items[i + 1] : "";

        if (same(word, "--")) {
            i++;
            break;
        }
        i += word[1] == '-' ? take_long(arena, &arguments, word, next) : take_letters(arena, &arguments, word, next);
    }
    if (i < words.count)
        arguments.job = (strings){words.items + i, words.count - i};
    return arguments;
}

const char *run_option_value(const struct run_arguments *arguments, const char *name)
{
    const char *last = NULL;

    each (option, arguments->options)
        if (same(option->name, name))
            last = option->value ?: "true";
    return last;
}

bool run_flag_is_set(const struct run_arguments *arguments, const char *name)
{
    const char *value = run_option_value(arguments, name);

    return value && !strchr("fF0", *value);
}

bool run_is_detached(const struct run_arguments *arguments)
{
    return run_flag_is_set(arguments, "-d") || run_flag_is_set(arguments, "--detach");
}

static bool has_option(const struct run_arguments *arguments, const struct run_option *wanted)
{
    each (option, arguments->options)
        if (same(option->name, wanted->name) && same(option->value, wanted->value))
            return true;
    return false;
}

const char *words_shown(struct arena *arena, strings words)
{
    strings quoted = {0};

    each (word, words)
        *PUSH(arena, &quoted) = !**word || strpbrk(*word, " \t\n") ? arena_printf(arena, "'%s'", *word) : *word;
    return join(arena, quoted, " ");
}

static void add_option(struct arena *arena, strings *words, const struct run_option *option)
{
    *PUSH(arena, words) = option->name;
    if (option->value)
        *PUSH(arena, words) = option->value;
}

strings run_options_with_effect(struct arena *arena, const struct run_arguments *arguments)
{
    strings without_effect = split(arena, OPTIONS_WITHOUT_EFFECT, " "), options = {0};

    each (option, arguments->options) {
        strings words = {0};

        add_option(arena, &words, option);
        if (!strings_contain(without_effect, option->name))
            *PUSH(arena, &options) = words_shown(arena, words);
    }
    SORT(options, compare_strings);
    return options;
}

const char *run_arguments_title(struct arena *arena, const struct run_arguments *one, const struct run_arguments *all,
                                size_t count)
{
    enum { LONGEST_TITLE = 256 };
    strings words = {0};

    each (option, one->options) {
        bool is_common = true;

        for (size_t i = 0; i < count; i++)
            is_common &= has_option(&all[i], option);
        if (!is_common && !same(option->name, "--rm"))
            add_option(arena, &words, option);
    }
    each (word, one->job)
        *PUSH(arena, &words) = *word;
    return arena_strndup(arena, words_shown(arena, words), LONGEST_TITLE);
}
