#include "symbols/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The header's 64-bit words, after its first eight bytes. */
enum { FUNCTION_COUNT = 1, TEXT = 3, NAMES, UNITS, PATHS, VALUES, FUNCTIONS };
/* The offsets of the members of the runtime's struct _func. Go 1.20 inserted a line number before the flags. */
enum {
    NAME = 4,
    STACK_SIZES = 16,
    FILES = 20,
    LINES = 24,
    TABLE_COUNT = 28,
    UNIT = 32,
    FLAGS = 37,
    DATA_COUNT = 39,
    END
};
enum { FLAG_OUTERMOST = 1, FLAG_SWITCHES_STACK = 2 };
/* Which of a function's tables gives the index into its inline tree, and which of its data is that tree. */
enum { TABLE_OF_INLINE_INDEXES = 2, DATA_OF_INLINE_TREE = 3, DEEPEST_INLINING = 64 };

/* Empty if `offset` is past the end. */
static struct bytes from(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct bytes){bytes.start + offset, bytes.size - offset} : (struct bytes){0};
}

/* A little-endian number of `size` bytes; 0 past the end. */
static uint64_t number_at(struct bytes bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;

    if (from(bytes, offset).size >= size)
        memcpy(&number, bytes.start + offset, size);
    return number;
}

/* NULL unless a whole string begins at `offset`. */
static const char *string_at(struct bytes bytes, uint64_t offset)
{
    struct bytes rest = from(bytes, offset);
    bool is_whole = rest.size && *rest.start && memchr(rest.start, '\0', rest.size) && (!offset || !rest.start[-1]);

    return is_whole ? (const char *)rest.start : NULL;
}

static struct bytes part(const struct go_table *table, unsigned word)
{
    return from(table->all, number_at(table->all, 8 * word, 8));
}

bool go_table_open(struct go_table *table)
{
    uint64_t magic = number_at(table->all, 0, 4), pointer_size = number_at(table->all, 7, 1);

    table->has_start_lines = magic == MAGIC_1_20;
    table->instruction_size = (unsigned)number_at(table->all, 6, 1);
    table->function_count = number_at(table->all, 8 * FUNCTION_COUNT, 8);
    table->text = table->text ?: number_at(table->all, 8 * TEXT, 8);
    table->names = part(table, NAMES);
    table->units = part(table, UNITS);
    table->paths = part(table, PATHS);
    table->values = part(table, VALUES);
    table->functions = part(table, FUNCTIONS);
    return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && pointer_size == 8 && table->text &&
           table->function_count < table->functions.size / 8;
}

struct function {
    struct bytes record; /* the struct _func; empty if there is no function at the address */
    uint64_t offset;     /* of the address, from the function's entry */
};

/* `functions` begins with pairs of an entry and the place of its record, sorted, and then the end of the code. */
static struct function find_function(const struct go_table *table, uint64_t address)
{
    uint64_t offset = address - table->text, low = 0, high = table->function_count;

    if (address < table->text || offset < number_at(table->functions, 0, 4) ||
        offset >= number_at(table->functions, 8 * high, 4))
        return (struct function){0};
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;

        *(number_at(table->functions, 8 * middle, 4) <= offset ? &low : &high) = middle;
    }
    return (struct function){from(table->functions, number_at(table->functions, 8 * low + 4, 4)),
                             offset - number_at(table->functions, 8 * low, 4)};
}

static uint32_t take_varint(struct bytes *bytes)
{
    uint32_t number = 0;

    for (unsigned shift = 0; bytes->size && shift < 32; shift += 7) {
        uint8_t byte = *bytes->start;

        *bytes = from(*bytes, 1);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return number;
}

/*
 * Looks `offset` up in the table that the function's `member` points to; -1 if there is no value. Such a table has
 * pairs of a change of the value, in zigzag encoding, and the length of the code for which the value holds.
 */
static int64_t value_at(const struct go_table *table, struct bytes record, uint64_t member, uint64_t offset)
{
    uint64_t start = number_at(record, member, 4), end = 0;
    struct bytes pairs = from(table->values, start);

    for (int64_t value = -1; start && pairs.size;) {
        uint32_t change = take_varint(&pairs);

        if (!change && end)
            break;
        value += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
        end += (uint64_t)take_varint(&pairs) * table->instruction_size;
        if (offset < end)
            return value;
    }
    return -1;
}

static uint64_t tail_member(const struct go_table *table, unsigned member)
{
    return member + (table->has_start_lines ? 4 : 0);
}

struct unwind_rule go_table_rule(const struct go_table *table, uint64_t address)
{
    const struct function function = find_function(table, address);
    int64_t size = value_at(table, function.record, STACK_SIZES, function.offset);
    struct unwind_rule rule = {RULE_CALLED, .frame_pointer = {.base = REGISTER_FRAME_POINTER}};

    if (size < 0 || size > INT32_MAX - 8)
        return (struct unwind_rule){.kind = RULE_NONE};
    if (number_at(function.record, tail_member(table, FLAGS), 1) & (FLAG_OUTERMOST | FLAG_SWITCHES_STACK))
        return (struct unwind_rule){.kind = RULE_OUTERMOST};
#if defined(__x86_64__)
    rule.cfa = (struct register_rule){(int32_t)size + 8, .base = REGISTER_STACK_POINTER};
    rule.return_address = (struct register_rule){-8, .base = BASE_CFA, true};
#else
    rule.cfa = (struct register_rule){(int32_t)size, .base = REGISTER_STACK_POINTER};
    rule.return_address = (struct register_rule){.base = size ? REGISTER_STACK_POINTER : REGISTER_LINK, size != 0};
#endif
    return rule;
}

static const char *path_at(const struct go_table *table, struct bytes record, uint64_t offset)
{
    int64_t file = value_at(table, record, FILES, offset);
    struct bytes entry = from(table->units, 4 * (number_at(record, UNIT, 4) + (uint64_t)file));

    return file < 0 || entry.size < 4 ? NULL : string_at(table->paths, number_at(entry, 0, 4));
}

/* The runtime's struct inlinedCall for the innermost function at `offset`; empty if none is inlined there. */
static struct bytes inlined_call(const struct go_table *table, struct bytes record, uint64_t offset)
{
    uint64_t tables = number_at(record, TABLE_COUNT, 4), first_table = tail_member(table, END);

    if (tables <= TABLE_OF_INLINE_INDEXES ||
        number_at(record, tail_member(table, DATA_COUNT), 1) <= DATA_OF_INLINE_TREE)
        return (struct bytes){0};

    int64_t index = value_at(table, record, first_table + 4 * TABLE_OF_INLINE_INDEXES, offset);
    struct bytes tree =
        from(table->inline_trees, number_at(record, first_table + 4 * (tables + DATA_OF_INLINE_TREE), 4));
    return index < 0 ? (struct bytes){0} : from(tree, (uint64_t)index * (table->has_start_lines ? 16 : 20));
}

void go_table_name(struct arena *arena, const struct go_table *table, struct named_address *item)
{
    const struct function function = find_function(table, item->address);
    const char *name = function.record.size ? string_at(table->names, number_at(function.record, NAME, 4)) : NULL;
    struct symbol inlined[DEEPEST_INLINING];
    size_t depth = 0;

    if (!name)
        return;
    for (uint64_t offset = function.offset; depth < LENGTH(inlined); depth++) {
        struct bytes call = inlined_call(table, function.record, offset);
        const char *callee =
            call.size ? string_at(table->names, number_at(call, table->has_start_lines ? 4 : 12, 4)) : NULL;

        if (!callee)
            break;
        inlined[depth] = symbol_of_go(arena, callee, path_at(table, function.record, offset),
                                      table->has_start_lines ? (unsigned)number_at(call, 12, 4) : 0);
        offset = number_at(call, table->has_start_lines ? 8 : 16, 4);
    }

    int64_t line = table->has_start_lines ? (int64_t)number_at(function.record, UNIT + 4, 4)
                                          : value_at(table, function.record, LINES, 0);
    *PUSH(arena, &item->symbols) =
        symbol_of_go(arena, name, path_at(table, function.record, 0), (unsigned)MAX(line, 0));
    while (depth)
        *PUSH(arena, &item->symbols) = inlined[--depth];
}
