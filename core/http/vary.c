/* Tells the variants of a page apart (RFC 9111 4.1). */
#include "core/http/caching.h"

#include <ctype.h>

#include "core/base/cleanup.h"
#include "core/http/members.h"

static void lower(struct buffer *buffer, size_t from)
{
	for (size_t i = from; i < buffer->size; i++)
		buffer->data[i] = (char)tolower((unsigned char)buffer->data[i]);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void caching_vary(const struct fields *headers, struct list *names)
{
	AUTO(list_free) struct list members = {0};
	size_t count = 0;

	members_of(headers, "Vary", &members);
	lower(&members.packed, 0);

	AUTO(pointer_free)
	const char **sorted = memory_zeroed(list_count(&members) + 1, sizeof(*sorted));

	LIST_EACH(name, &members)
		if (strcmp(name, "accept-encoding") != 0 && strcmp(name, "cookie") != 0)
			sorted[count++] = name;
	qsort(sorted, count, sizeof(*sorted), compare_names);

	for (size_t i = 0; i < count; i++)
		if (i == 0 || strcmp(sorted[i], sorted[i - 1]) != 0)
			list_add(names, text_of(sorted[i]));
}

/* Lines are combined, and the space around commas is dropped. Order counts. */
static void add_value(const struct fields *request, const char *name, struct buffer *value)
{
	AUTO(list_free) struct list members = {0};
	size_t start = value->size;

	members_of(request, name, &members);
	list_join(&members, ",", value);

	/* Language tags and charsets have no letter case (RFC 9110 8.5.1, 8.3.2). */
	if (strcmp(name, "accept-language") == 0 || strcmp(name, "accept-charset") == 0)
		lower(value, start);
}

void caching_variant(const struct list *names, const struct fields *request, struct buffer *variant)
{
	LIST_EACH(name, names) {
		AUTO(buffer_free) struct buffer value = {0};

		buffer_add_string(variant, name);
		if (fields_get(request, name)) {
			/* With its length, no value can pass for the end of another. */
			add_value(request, name, &value);
			buffer_format(variant, "=%zu:%s", value.size, buffer_string(&value));
		}
		buffer_add_byte(variant, ';');
	}
}
