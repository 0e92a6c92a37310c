/*
 * A record's head, little-endian:
 *
 *   "vpr" and the version byte, the head's size (4 bytes), XXH3-64 of all that follows (8),
 *   the numbers (8 each), the extents (8 and 16 each), and five sized strings (4 and the bytes).
 */
#include "core/page/record.h"

#include <stdlib.h>
#include <xxhash.h>

#define MAGIC "vpr\x01"
#define PREAMBLE_BYTES 16

void record_free(struct record *record)
{
	free(record->key);
	free(record->variant);
	free(record->path);
	fields_free(&record->headers);
	list_free(&record->tags);
	*record = (struct record){0};
}

static void put_number(struct buffer *head, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		buffer_add_byte(head, (char)(number >> 8 * i));
}

static void put_text(struct buffer *head, struct text text)
{
	put_number(head, text.size, 4);
	buffer_add(head, text);
}

void record_encode(const struct record *record, struct buffer *head)
{
	const struct freshness *freshness = &record->freshness;
	const int64_t numbers[] = {
		record->status,
		record->instant_ns,
		record->rendered_ns,
		record->modified_ns,
		freshness->lifetime_ns,
		freshness->age_ns,
		freshness->while_revalidate_ns,
		freshness->if_error_ns,
	};
	struct buffer rest = {0};

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		put_number(&rest, (uint64_t)numbers[i], 8);
	for (size_t i = 0; i < ENCODING_COUNT; i++) {
		const struct extent *extent = &record->extents[i];

		put_number(&rest, extent->size_bytes, 8);
		buffer_add(&rest,
		           (struct text){(const char *)&extent->digest, sizeof(struct digest)});
	}
	put_text(&rest, text_of(record->key));
	put_text(&rest, text_of(record->variant));
	put_text(&rest, text_of(record->path));
	put_text(&rest, buffer_view(&record->headers.parts.packed));
	put_text(&rest, buffer_view(&record->tags.packed));

	buffer_add(head, TEXT(MAGIC));
	put_number(head, PREAMBLE_BYTES + rest.size, 4);
	put_number(head, XXH3_64bits(rest.data, rest.size), 8);
	buffer_add(head, buffer_view(&rest));
	buffer_free(&rest);
}

/* Reading past the end gives zeros, and is noticed once, afterwards. */
struct reader {
	struct text rest;
	bool failed;
};

static struct text take_bytes(struct reader *reader, uint64_t size)
{
	struct text taken = {reader->rest.data, (size_t)size};

	if (size > reader->rest.size) {
		reader->failed = true;
		return TEXT("");
	}
	reader->rest = text_from(reader->rest, taken.size);
	return taken;
}

static uint64_t take_number(struct reader *reader, size_t size)
{
	struct text bytes = take_bytes(reader, size);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.size; i++)
		number |= (uint64_t)(unsigned char)bytes.data[i] << 8 * i;
	return number;
}

static int64_t take_time(struct reader *reader, int64_t least)
{
	int64_t time_ns = (int64_t)take_number(reader, 8);

	reader->failed |= time_ns < least;
	return time_ns;
}

static char *take_string(struct reader *reader)
{
	struct text text = take_bytes(reader, take_number(reader, 4));

	return text.size > 0 ? text_copy(text) : NULL;
}

static void take_list(struct reader *reader, struct list *list)
{
	buffer_add(&list->packed, take_bytes(reader, take_number(reader, 4)));
}

size_t record_head_size(struct text start)
{
	struct reader reader = {start, false};

	if (!text_is(take_bytes(&reader, strlen(MAGIC)), MAGIC))
		return 0;

	uint64_t size = take_number(&reader, 4);

	return size < PREAMBLE_BYTES || size > RECORD_HEAD_MAX_BYTES ? 0 : (size_t)size;
}

bool record_decode(struct text head, struct record *record)
{
	if (head.size == 0 || record_head_size(head) != head.size)
		return false;

	struct reader reader = {text_from(head, 8), false};
	uint64_t checksum = take_number(&reader, 8);

	if (checksum != XXH3_64bits(reader.rest.data, reader.rest.size))
		return false;

	record->status = (unsigned)take_number(&reader, 8);
	record->instant_ns = take_time(&reader, 0);
	record->rendered_ns = take_time(&reader, 0);
	record->modified_ns = take_time(&reader, 0);
	record->freshness.lifetime_ns = take_time(&reader, UNSAID);
	record->freshness.age_ns = take_time(&reader, 0);
	record->freshness.while_revalidate_ns = take_time(&reader, UNSAID);
	record->freshness.if_error_ns = take_time(&reader, UNSAID);
	for (size_t i = 0; i < ENCODING_COUNT; i++) {
		record->extents[i].size_bytes = take_number(&reader, 8);

		struct text digest = take_bytes(&reader, sizeof(struct digest));

		memcpy(&record->extents[i].digest, digest.data, digest.size);
	}
	record->key = take_string(&reader);
	record->variant = take_string(&reader);
	record->path = take_string(&reader);
	take_list(&reader, &record->headers.parts);
	take_list(&reader, &record->tags);

	return !reader.failed && record->key && record->path;
}
