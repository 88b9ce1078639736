/* log buffered|unbuffered: writes 600,000 lines to /dev/null. */
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) static void write_lines(FILE *file)
{
    for (int i = 0; i < 600000; i++)
        fputs("one line of a log\n", file);
    fflush(file);
}

int main(int count, char **arguments)
{
    FILE *file = fopen("/dev/null", "w");

    if (!file)
        return 1;
    if (count > 1 && strcmp(arguments[1], "unbuffered") == 0)
        setvbuf(file, NULL, _IONBF, 0);
    write_lines(file);
    return fclose(file) != 0;
}
