#include "base/decimal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A double holds each of these powers, and each whole number of that many digits, exactly. */
enum { EXACT_DIGITS = 15 };
static const double powers[EXACT_DIGITS + 1] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* Writes the digits of `number` backwards from `end`, with a point before the last `decimals`. Returns their start. */
static char *write_backwards(char *end, uint64_t number, int decimals)
{
    for (; decimals > 0 && number % 10 == 0; decimals--)
        number /= 10;
    do {
        *--end = (char)('0' + number % 10);
        number /= 10;
        if (--decimals == 0)
            *--end = '.';
    } while (number || decimals >= 0);
    return end;
}

const char *decimal_of_u64(char buffer[DECIMAL_SIZE], uint64_t number)
{
    buffer[DECIMAL_SIZE - 1] = '\0';
    return write_backwards(buffer + DECIMAL_SIZE - 1, number, 0);
}

/* For a number from 1 to 1e15, and few digits. NULL if its rounding is too close to call, or adds a digit. */
static const char *round_to_few_digits(char buffer[DECIMAL_SIZE], double number, int digits)
{
    char *end = buffer + DECIMAL_SIZE - sizeof "e+00";
    int exponent = 0;

    while (number >= powers[exponent + 1])
        exponent++;

    int decimals = digits - 1 - exponent;
    double shifted = (decimals >= 0 ? number * powers[decimals] : number / powers[-decimals]) + 0.5;
    uint64_t rounded = (uint64_t)shifted;
    double rest = shifted - (double)rounded;
    if (rest < 1e-6 || rest > 1 - 1e-6 || (double)rounded >= powers[digits])
        return NULL;
    memcpy(end, (char[]){decimals < 0 ? 'e' : '\0', '+', (char)('0' + exponent / 10), (char)('0' + exponent % 10), 0},
           sizeof "e+00");
    return write_backwards(end, rounded, decimals < 0 ? digits - 1 : decimals);
}

const char *decimal_of_double(char buffer[DECIMAL_SIZE], double number, int digits)
{
    enum { FEW_DIGITS = 6 };
    const char *text = NULL;

    if (!__builtin_signbit(number) && digits <= EXACT_DIGITS && number < powers[digits] &&
        number == (double)(uint64_t)number)
        return decimal_of_u64(buffer, (uint64_t)number);
    if (number >= 1 && number < powers[EXACT_DIGITS] && digits <= FEW_DIGITS)
        text = round_to_few_digits(buffer, number, digits);
    if (!text)
        snprintf(buffer, DECIMAL_SIZE, "%.*g", digits, number);
    return text ?: buffer;
}

/* A quotient of two exact numbers is rounded just once, and so is the nearest double. */
double decimal_parse(const char *text, const char **end)
{
    const char *point = NULL, *at = text;
    uint64_t number = 0;
    char *rest;

    for (; at - text < EXACT_DIGITS && ((*at >= '0' && *at <= '9') || (*at == '.' && !point && at > text)); at++) {
        point = *at == '.' ? at : point;
        number = *at == '.' ? number : number * 10 + (uint64_t)(*at - '0');
    }
    *end = at;
    if (!*at)
        return (double)number / powers[point ? at - point - 1 : 0];

    double value = strtod(text, &rest);
    *end = rest;
    return value;
}
