#include "symbols/names.h"

#include <ctype.h>
#include <demangle.h>

/* The demangler's time and memory can grow exponentially with a name's length. */
enum { LONGEST_MANGLED_NAME = 4096 };

struct named_address *addresses_from(address_list addresses, uint64_t address)
{
    size_t low = 0, high = addresses.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (addresses.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return addresses.items + low;
}

static bool contains_any(const char *string, strings parts)
{
    each (part, parts)
        if (string && strstr(string, *part))
            return true;
    return false;
}

/* Turns "std::vector<int>::push_back" into "std::vector::push_back". Rust's leading "<T as Trait>" stays. */
static void remove_template_arguments(char *name)
{
    const char *operator_name = strstr(name, "operator");
    char *kept = name;
    unsigned depth = 0;

    for (const char *at = name; *at; at++) {
        bool is_in_operator =
            operator_name && at > operator_name && !depth && !isalnum((unsigned char)*at) &&
            strspn(operator_name + strlen("operator"), "<>=-") + strlen("operator") > (size_t)(at - operator_name);

        if (*at == '<' && !is_in_operator && (depth || (kept > name && kept[-1] != ' ' && kept[-1] != '<')))
            depth++;
        else if (depth)
            depth -= *at == '>' && at[-1] != '-';
        else
            *kept++ = *at;
    }
    *kept = '\0';
    if (ends_with(name, "::")) /* of Rust's "function::<T>" */
        kept[-2] = '\0';
}

static const char *readable(struct arena *arena, const char *symbol)
{
    char *name = arena_strndup(arena, symbol, LONGEST_MANGLED_NAME);
    const strings suffixes = STRINGS("@", ".constprop.", ".isra.", ".part.", ".cold", ".lto_priv.", ".localalias",
                                     ".llvm.", ".specialized.");

    /* As in "parse.constprop.0" or "memcpy@@GLIBC_2.14". */
    each (suffix, suffixes)
        if (*name && strstr(name + 1, *suffix))
            *strstr(name + 1, *suffix) = '\0';

    char *demangled = *name == '_' ? cplus_demangle(name, DMGL_AUTO) : NULL;
    name = arena_strdup(arena, demangled ?: name);
    free(demangled);
    remove_template_arguments(name);

    /* A closure of Rust counts as the function that defines it. */
    char *closure = strstr(name, "::{{closure}}") ?: strstr(name, "::{closure#");
    if (closure)
        *closure = '\0';
    return name;
}

/* In a static program without debug data, only the names tell the C library from the program. */
static bool is_in_c_library(const char *name)
{
    return strings_contain(STRINGS("malloc", "calloc", "realloc", "free", "read", "write", "pread", "pwrite", "open",
                                   "open64", "close", "poll", "select", "epoll_wait", "recv", "send", "recvfrom",
                                   "sendto", "connect", "accept", "fsync", "fdatasync", "sleep", "usleep", "nanosleep",
                                   "clock_nanosleep", "clock_gettime", "wait", "wait4", "waitpid", "fork", "syscall",
                                   "printf", "fprintf", "snprintf", "fputs", "fputc", "puts", "putc", "fwrite", "fread",
                                   "fflush", "fgets", "qsort", "qsort_r", "msort_with_tmp", "memcpy", "memmove",
                                   "memset", "memcmp", "strcmp", "strlen", "new_do_write", "start_thread", "clone",
                                   "clone3", "mmap", "mmap64", "munmap", "flock"),
                           name);
}

struct symbol symbol_of_native(struct arena *arena, const char *name, const char *path, unsigned line)
{
    const char *shown = readable(arena, name);
    bool has_library_name = starts_with_any(
        shown + strspn(shown, "<&"),
        STRINGS("_", "std::", "core::", "alloc::", "hashbrown::", "pthread_", "operator new", "operator delete"));
    bool has_library_path = contains_any(path, STRINGS("/usr/include/", "/usr/local/include/", "/include/c++/",
                                                       "/lib/gcc/", "/rustc/", "/rust/deps/", "/registry/src/"));

    return (struct symbol){shown, path, line,
                           has_library_name || has_library_path || (!path && is_in_c_library(shown))};
}

/* Go's versions write the type arguments of "main.(*Set[int]).Has" differently. */
static const char *without_type_arguments(struct arena *arena, const char *name)
{
    const char *open = strchr(name, '['), *close = strrchr(name, ']');

    return open && close > open && !starts_with(name, "type")
               ? arena_printf(arena, "%.*s%s", (int)(open - name), name, close + 1)
               : name;
}

struct symbol symbol_of_go(struct arena *arena, const char *name, const char *path, unsigned line)
{
    static const char standard_packages[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding errors expvar flag "
        "fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime "
        "slices sort strconv strings sync syscall testing text time type unicode unique vendor weak ";
    SCOPED_ARENA(scratch);
    size_t length = strcspn(name, "./:");
    /* The runtime has functions in assembly that belong to no package. */
    bool is_standard = !name[length] || strstr(standard_packages, arena_printf(&scratch, " %.*s ", (int)length, name));

    return (struct symbol){without_type_arguments(arena, name), path, line,
                           is_standard || contains_any(path, STRINGS("@v", "/vendor/"))};
}

/* "py::Cart.total:/app/cart.py" */
static struct symbol python_symbol(char *text)
{
    const char *name = strsep(&text, ":");

    return (struct symbol){name, text, 0, contains_any(text, STRINGS("/lib/python", "/lib64/python", "<frozen "))};
}

/* Cuts a last ":NUMBER" off, and returns the number; or returns 0. */
static unsigned take_last_number(char *place)
{
    char *colon = strrchr(place, ':');
    uint64_t number;

    if (!colon || !parse_u64(colon + 1, &number))
        return 0;
    *colon = '\0';
    return (unsigned)number;
}

/*
 * "JS:*total /app/cart.js:12:3", from after the first colon. The first character says which compiler made the code.
 * node 18 gives no column.
 */
static struct symbol node_symbol(char *text)
{
    char *place = strstr(text, " /") ?: strrchr(text, ' ');
    struct symbol symbol = {.name = text + strspn(text, "*~^+")};
    unsigned last = place ? take_last_number(place) : 0;

    if (last) {
        symbol.line = take_last_number(place) ?: last;
        *place = '\0';
        symbol.path = place + 1;
    }
    symbol.name = *symbol.name ? symbol.name : "(anonymous)";
    symbol.is_library = !symbol.path || starts_with(symbol.path, "node:") || strstr(symbol.path, "/node_modules/");
    return symbol;
}

/* "long shop.Cart.total(int)". A lambda's class has a counter and an address, which change from run to run. */
static struct symbol java_symbol(struct arena *arena, char *text)
{
    *strchr(text, '(') = '\0';

    const char *name = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text, *lambda = strstr(name, "$$Lambda");
    if (lambda)
        name = arena_printf(arena, "%.*s$$Lambda%s", (int)(lambda - name), name, strrchr(lambda, '.') ?: "");
    return (struct symbol){name,
                           .is_library = lambda || starts_with_any(name, STRINGS("java.", "javax.", "jdk.", "sun.",
                                                                                 "com.sun.", "kotlin.", "scala."))};
}

struct symbol symbol_of_jit(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);
    const char *arguments = strchr(text, '(');

    if (starts_with(text, "py::"))
        return python_symbol(copy + strlen("py::"));
    if (starts_with_any(text, STRINGS("JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:")))
        return node_symbol(strchr(copy, ':') + 1);
    if (arguments && ends_with(text, ")") && memchr(text, '.', (size_t)(arguments - text)) && !strchr(text, ':'))
        return java_symbol(arena, copy);
    /* A runtime's own code, such as "Interpreter" or "RegExp:a+b". */
    return (struct symbol){copy, .is_library = true};
}
