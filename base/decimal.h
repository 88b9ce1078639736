/*
 * Converts numbers to decimal text and back. The results are those of printf(3) and strtod(3), which took a third of an
 * export's time: the usual cases are done here, and the rest is left to those two.
 */
#pragma once

#include <stdint.h>

enum { DECIMAL_SIZE = 32 };

/* As "%llu" and "%.*g", with at most 17 digits. The result lies somewhere in `buffer`. */
const char *decimal_of_u64(char buffer[DECIMAL_SIZE], uint64_t number);
const char *decimal_of_double(char buffer[DECIMAL_SIZE], double number, int digits);
/* As strtod(3). */
double decimal_parse(const char *text, const char **end);
