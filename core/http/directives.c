/* Reads Cache-Control and the headers that share its grammar. */
#include "core/http/directives.h"

#include "core/base/cleanup.h"
#include "core/base/timing.h"
#include "core/http/members.h"

#define DELTA_MAX_SECONDS (INT64_C(1) << 31)

#define FLAG(member) offsetof(struct directives, member), false
#define DURATION(member) offsetof(struct directives, member), true

/* With a list of field names, private and no-cache count for the whole (RFC 9111 5.2.2.4). */
static const struct directive {
	const char *name;
	size_t offset;
	bool is_duration;
} known[] = {
	{"no-store", FLAG(no_store)},
	{"no-cache", FLAG(no_cache)},
	{"private", FLAG(is_private)},
	{"public", FLAG(is_public)},
	{"must-revalidate", FLAG(must_revalidate)},
	{"proxy-revalidate", FLAG(must_revalidate)},
	{"must-understand", FLAG(must_understand)},
	{"max-age", DURATION(max_age_ns)},
	{"s-maxage", DURATION(shared_max_age_ns)},
	{"stale-while-revalidate", DURATION(while_revalidate_ns)},
	{"stale-if-error", DURATION(if_error_ns)},
};

struct reading {
	struct directives directives;
	bool found;
	bool malformed;
};

static const struct reading nothing_read = {
	.directives.max_age_ns = UNSAID,
	.directives.shared_max_age_ns = UNSAID,
	.directives.while_revalidate_ns = UNSAID,
	.directives.if_error_ns = UNSAID,
};

bool delta_seconds_parse(struct text digits, int64_t *duration_ns)
{
	int64_t seconds = 0;

	for (size_t i = 0; i < digits.size; i++) {
		if (digits.data[i] < '0' || digits.data[i] > '9')
			return false;
		seconds = MIN(seconds * 10 + (digits.data[i] - '0'), DELTA_MAX_SECONDS);
	}
	*duration_ns = seconds * SECOND;
	return digits.size > 0;
}

/* The first of several counts, and one that cannot be read means stale (RFC 9111 4.2.1). */
static void read_duration(struct reading *reading, struct text value, int64_t *duration_ns)
{
	if (*duration_ns != UNSAID || delta_seconds_parse(member_unquote(value), duration_ns))
		return;
	*duration_ns = 0;
	reading->malformed = true;
}

static void read_directive(struct reading *reading, struct text directive)
{
	struct text name = text_trim(text_cut(&directive, '='));

	for (size_t i = 0; i < COUNT_OF(known); i++) {
		void *member = (char *)&reading->directives + known[i].offset;

		if (!text_is_nocase(name, known[i].name))
			continue;
		reading->found = true;
		if (known[i].is_duration)
			read_duration(reading, text_trim(directive), member);
		else
			*(bool *)member = true;
	}
}

/* People also write "private; max-age=0". To miss that `private` would leak a page. */
static struct reading read_header(const struct fields *headers, const char *name)
{
	AUTO(list_free) struct list members = {0};
	struct reading reading = nothing_read;

	members_of(headers, name, &members);
	LIST_EACH(member, &members) {
		struct text rest = text_of(member);

		while (rest.size > 0 && !memchr(rest.data, '"', strcspn(rest.data, ";")))
			read_directive(&reading, text_cut(&rest, ';'));
		read_directive(&reading, rest);
	}
	return reading;
}

/* W3C Edge Architecture 1.0: "DIRECTIVE;NAME" is for the surrogate of that name alone. */
static struct reading read_surrogate_control(const struct fields *headers)
{
	AUTO(list_free) struct list members = {0};
	struct reading reading = nothing_read;

	members_of(headers, "Surrogate-Control", &members);
	LIST_EACH(member, &members) {
		struct text target = text_of(member);
		struct text directive = text_cut(&target, ';');

		if (target.size == 0 || text_is_nocase(text_trim(target), SURROGATE_NAME))
			read_directive(&reading, text_cut(&directive, '+'));
	}
	return reading;
}

struct directives directives_read(const struct fields *headers)
{
	struct reading general = read_header(headers, "Cache-Control");
	struct reading targeted = read_header(headers, "CDN-Cache-Control");

	if (!targeted.found || targeted.malformed) {
		targeted = read_surrogate_control(headers);
		targeted.directives.is_private |= general.directives.is_private;
	}
	if (targeted.found && !targeted.malformed) {
		targeted.directives.targeted = true;
		return targeted.directives;
	}

	if (!general.found)
		general.directives.no_cache = read_header(headers, "Pragma").directives.no_cache;
	return general.directives;
}
