/* What the unit tests share. */
#pragma once

#include "base/file.h"

#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>

#undef fail
#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        const char *text_ = (text) ?: "(null)";                                                                        \
        if (!strstr(text_, part))                                                                                      \
            fail_msg("\"%s\" is not in \"%s\"", part, text_);                                                          \
    } while (0)
#define assert_near(value, expected, margin) assert_true(fabs((double)(value) - (double)(expected)) <= (margin))

/* Seeded, so that a failure can be had again. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 24) % limit;
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline void remove_tree(char **path)
{
    nftw(*path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

#define SCOPED_TREE(name, arena)                                                                                       \
    CLEANUP(remove_tree) char *name = mkdtemp(arena_strdup(arena, "/tmp/oci-perf-unit.XXXXXX"))

static inline void put_file(const char *root, const char *path, const char *contents)
{
    SCOPED_ARENA(arena);
    struct text text = {.arena = &arena};
    struct error error;

    text_add(&text, contents);
    assert_int_equal(file_install(arena_printf(&arena, "%s/%s", root, path), &text, &error), 0);
}
