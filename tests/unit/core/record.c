/* The head of a record. */
#include "core/page/record.h"

#include "core/base/cleanup.h"
#include "tests/support/suite.h"

static void sample_encode(struct buffer *head)
{
	AUTO(record_free)
	struct record record = {
		.key = string_copy("/a?b"),
		.path = string_copy("a.html"),
		.status = 301,
		.instant_ns = 1704067200123456789,
		.rendered_ns = 2,
		.modified_ns = 3 * SECOND,
		.freshness = {FOREVER, 4, 5, 6},
	};

	fields_add(&record.headers, TEXT("Link"), TEXT("one"));
	fields_add(&record.headers, TEXT("Empty"), TEXT(""));
	fields_add(&record.headers, TEXT("Link"), TEXT("two"));
	list_add(&record.tags, TEXT("bread"));
	record.extents[0] = (struct extent){UINT64_C(5) << 30, digest_of(TEXT("body"))};
	record_encode(&record, head);
}

static bool decodes(struct text head)
{
	AUTO(record_free) struct record record = {0};

	return record_decode(head, &record);
}

START_TEST(a_record_comes_back_whole)
{
	AUTO(buffer_free) struct buffer head = {0};
	AUTO(buffer_free) struct buffer links = {0};
	AUTO(record_free) struct record record = {0};
	struct digest digest = digest_of(TEXT("body"));

	sample_encode(&head);
	ck_assert_uint_eq(record_head_size(buffer_view(&head)), head.size);
	ck_assert(record_decode(buffer_view(&head), &record));

	ck_assert_str_eq(record.key, "/a?b");
	ck_assert_str_eq(record.path, "a.html");
	ck_assert_ptr_null(record.variant);
	ck_assert(record.status == 301 && record.instant_ns == 1704067200123456789);
	ck_assert(record.rendered_ns == 2 && record.modified_ns == 3 * SECOND);
	ck_assert(record.freshness.lifetime_ns == FOREVER && record.freshness.age_ns == 4);
	ck_assert(record.freshness.while_revalidate_ns == 5 && record.freshness.if_error_ns == 6);
	ck_assert(list_has(&record.tags, TEXT("bread")));
	ck_assert(fields_join(&record.headers, "link", &links));
	ck_assert_str_eq(links.data, "one, two");
	ck_assert_str_eq(fields_get(&record.headers, "Empty"), "");
	ck_assert_uint_eq(record.extents[0].size_bytes, UINT64_C(5) << 30);
	ck_assert(digest_equal(&record.extents[0].digest, &digest));
}
END_TEST

START_TEST(any_torn_or_changed_head_is_refused)
{
	AUTO(buffer_free) struct buffer head = {0};

	sample_encode(&head);
	for (size_t i = 0; i < head.size; i++) {
		ck_assert_msg(!decodes((struct text){head.data, i}), "torn at %zu", i);
		head.data[i] ^= 0x10;
		ck_assert_msg(!decodes(buffer_view(&head)), "changed at %zu", i);
		head.data[i] ^= 0x10;
	}
	ck_assert_uint_eq(
		record_head_size(TEXT("<html><p>This is a page, not a record.</p></html>")), 0);
}
END_TEST

SUITE(a_record_comes_back_whole, any_torn_or_changed_head_is_refused)
