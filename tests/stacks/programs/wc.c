/* wc hash|scan [WORDS]: counts made-up words. With "scan", find_word searches its table from the start. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 2048, DIFFERENT_WORDS = 1000 };

static struct entry {
    char word[16];
    long count;
} table[SLOTS];

static struct entry *find_word(const char *word, size_t first_slot)
{
    size_t slot = first_slot;

    while (table[slot].count && strcmp(table[slot].word, word) != 0)
        slot = (slot + 1) % SLOTS;
    return &table[slot];
}

static size_t hash_word(const char *word)
{
    size_t hash = 0;

    while (*word)
        hash = hash * 31 + (size_t)*word++;
    return hash * 2654435761U % SLOTS;
}

int main(int count, char **arguments)
{
    int scans = count > 1 && strcmp(arguments[1], "scan") == 0;
    long words = count > 2 ? strtol(arguments[2], NULL, 10) : 300000, most = 0;

    for (long i = 0; i < words; i++) {
        char word[16];

        snprintf(word, sizeof word, "w%ld", i * 7919 % DIFFERENT_WORDS);

        struct entry *entry = find_word(word, scans ? 0 : hash_word(word));
        memcpy(entry->word, word, sizeof word);
        most = ++entry->count > most ? entry->count : most;
    }
    printf("%ld\n", most);
    return 0;
}
