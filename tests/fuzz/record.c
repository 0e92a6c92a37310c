/* The input is tried as a record, and then as what follows a true preamble. */
#include <endian.h>
#include <xxhash.h>

#include "core/page/record.h"
#include "tests/fuzz/fuzz.h"

static void take_head(struct text head)
{
	AUTO(record_free) struct record record = {0};
	AUTO(record_free) struct record again = {0};
	AUTO(buffer_free) struct buffer written = {0};

	if (!record_decode(head, &record))
		return;

	FIELDS_EACH(field, &record.headers)
		require(strlen(field.name) + strlen(field.value) < head.size);
	require(list_count(&record.tags) <= head.size);

	/* A string that starts with a NUL is written back as none at all. */
	record_encode(&record, &written);
	require(!*record.key || !*record.path || record_decode(buffer_view(&written), &again));
}

static void fuzz(struct text input)
{
	AUTO(buffer_free) struct buffer head = {0};
	uint32_t size = htole32((uint32_t)input.size + 16);
	uint64_t checksum = htole64(XXH3_64bits(input.data, input.size));

	take_head(input);

	buffer_add(&head, TEXT("vpr\x01"));
	buffer_add(&head, (struct text){(const char *)&size, sizeof(size)});
	buffer_add(&head, (struct text){(const char *)&checksum, sizeof(checksum)});
	buffer_add(&head, input);
	take_head(buffer_view(&head));
}
