/* Allocation that cannot fail. */
#include "core/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("vpcache: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *memory_zeroed(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), size));
}

/* The room doubles at each power of two, so the count alone says when it is used up. */
void *memory_grow(void *items, size_t count, size_t size)
{
	return items && (count & (count - 1)) ? items : memory_resize(items, count * 2, size);
}

char *string_format(const char *format, ...)
{
	char *string;
	va_list arguments;

	va_start(arguments, format);
	int size = vasprintf(&string, format, arguments);
	va_end(arguments);
	return checked(size < 0 ? NULL : string);
}

char *string_copy(const char *string)
{
	return string ? checked(strdup(string)) : NULL;
}
