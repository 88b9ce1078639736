#include "base/ranges.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

static bool take_number(const char **at, int largest, int *number)
{
    char *end;

    if (!isdigit((unsigned char)**at))
        return false;
    long value = strtol(*at, &end, 10);
    *at = end;
    *number = (int)value;
    return value <= largest;
}

bool ranges_parse(struct arena *arena, const char *at, int largest, ranges *numbers)
{
    uint64_t seen[(LARGEST_CPU + 1) / 64] = {0};
    int highest = -1;

    *numbers = (ranges){0};
    while (at && *at) {
        int first, last;

        if (!take_number(&at, MIN(largest, LARGEST_CPU), &first))
            return false;
        last = first;
        if (*at == '-' && (at++, !take_number(&at, MIN(largest, LARGEST_CPU), &last) || last < first))
            return false;
        if (*at && *at++ != ',')
            return false;
        for (int number = first; number <= last; number++)
            seen[number / 64] |= UINT64_C(1) << number % 64;
        highest = MAX(highest, last);
    }
    for (int number = 0; number <= highest; number++)
        if (seen[number / 64] >> number % 64 & 1)
            *PUSH(arena, numbers) = number;
    return at != NULL;
}

const char *ranges_format(struct arena *arena, ranges numbers)
{
    struct text text = {.arena = arena};

    for (size_t first = 0, last = 0; first < numbers.count; first = ++last) {
        while (last + 1 < numbers.count && numbers.items[last + 1] == numbers.items[last] + 1)
            last++;
        text_printf(&text, "%s%d", first ? "," : "", numbers.items[first]);
        if (last > first)
            text_printf(&text, "-%d", numbers.items[last]);
    }
    return text_string(&text);
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const int *)a, *(const int *)b);
}

bool ranges_contain(ranges numbers, int number)
{
    return numbers.count && bsearch(&number, numbers.items, numbers.count, sizeof number, compare_numbers);
}

ranges ranges_intersect(struct arena *arena, ranges a, ranges b)
{
    ranges both = {0};

    each (number, a)
        if (ranges_contain(b, *number))
            *PUSH(arena, &both) = *number;
    return both;
}

ranges ranges_union(struct arena *arena, ranges a, ranges b)
{
    ranges all = {0};

    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        bool is_in_a = j == b.count || (i < a.count && a.items[i] <= b.items[j]);
        bool is_in_b = i == a.count || (j < b.count && b.items[j] <= a.items[i]);

        *PUSH(arena, &all) = is_in_a ? a.items[i] : b.items[j];
        i += is_in_a;
        j += is_in_b;
    }
    return all;
}

bool ranges_equal(ranges a, ranges b)
{
    return a.count == b.count && (!a.count || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}
