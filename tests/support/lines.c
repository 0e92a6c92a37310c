/* Reads and compares fields and lists that are written as strings. */
#include "tests/support/lines.h"

#include <check.h>

#include "core/base/cleanup.h"

struct fields fields_from_lines(const char *lines)
{
	struct fields fields = {0};

	for (struct text rest = text_of(lines); rest.size > 0;)
		ck_assert_msg(fields_add_line(&fields, text_cut(&rest, '\n')), "bad line in %s",
		              lines);
	return fields;
}

struct list list_from_words(const char *words)
{
	struct list list = {0};

	for (struct text rest = text_of(words); rest.size > 0;)
		list_add(&list, text_cut(&rest, ' '));
	return list;
}

static void expect_spelling(const char *row, const struct buffer *found, const char *wanted)
{
	ck_assert_msg(text_equal(buffer_view(found), text_of(wanted)), "%s: got \"%s\", not \"%s\"",
	              row, buffer_string(found), text_of(wanted).data);
}

void expect_fields(const char *row, const struct fields *fields, const char *lines)
{
	AUTO(buffer_free) struct buffer found = {0};

	FIELDS_EACH(field, fields)
		buffer_format(&found, "%s%s: %s", found.size > 0 ? "\n" : "", field.name,
		              field.value);
	expect_spelling(row, &found, lines);
}

void expect_words(const char *row, const struct list *list, const char *words)
{
	AUTO(buffer_free) struct buffer found = {0};

	list_join(list, " ", &found);
	expect_spelling(row, &found, words);
}
