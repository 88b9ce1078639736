#include "engine/checklist.h"

#include <stdio.h>

void checklist_add(struct checklist *list, const char *subject, enum verdict verdict, const char *remedy,
                   const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    *PUSH(list->arena, &list->checks) = (struct check){subject, verdict, arena_strdup(list->arena, message), remedy};
}
