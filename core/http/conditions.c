/* Decides between 200, 206, 304, 412 and 416. */
#include "core/http/conditions.h"

#include <curl/curl.h>

#include "core/base/cleanup.h"
#include "core/base/timing.h"
#include "core/http/members.h"

enum comparison {
	COMPARE_WEAKLY,
	COMPARE_STRONGLY,
};

bool http_date_parse(const char *date, int64_t *wall_ns)
{
	/* libcurl would also read a bare number as a day. */
	time_t seconds = date && strchr(date, ':') ? curl_getdate(date, NULL) : -1;

	if (seconds == -1)
		return false;
	*wall_ns = time_from_spec((struct timespec){.tv_sec = seconds});
	return true;
}

static struct text opaque_part(struct text etag)
{
	return text_starts(etag, "W/") ? text_from(etag, 2) : etag;
}

/* RFC 9110 8.8.3.2. */
static bool etags_match(struct text theirs, const char *etag, enum comparison comparison)
{
	struct text ours = text_of(etag);

	if (comparison == COMPARE_STRONGLY)
		return etag && !text_starts(ours, "W/") && text_equal(theirs, ours);
	return etag && text_equal(opaque_part(theirs), opaque_part(ours));
}

static bool any_etag_matches(const struct fields *request, const char *name, const char *etag,
                             enum comparison comparison)
{
	AUTO(list_free) struct list members = {0};

	members_of(request, name, &members);
	LIST_EACH(member, &members)
		if (strcmp(member, "*") == 0 || etags_match(text_of(member), etag, comparison))
			return true;
	return false;
}

/* A date that cannot be read, or compared with anything, is ignored (RFC 9110 13.1.3). */
static bool date_of(const struct fields *request, const char *name,
                    const struct representation *representation, int64_t *date_ns)
{
	return representation->modified_ns != 0 &&
	       http_date_parse(fields_get(request, name), date_ns);
}

static bool precondition_fails(const struct fields *request,
                               const struct representation *representation)
{
	int64_t date_ns;

	if (fields_get(request, "If-Match"))
		return !any_etag_matches(request, "If-Match", representation->etag,
		                         COMPARE_STRONGLY);
	return date_of(request, "If-Unmodified-Since", representation, &date_ns) &&
	       representation->modified_ns > date_ns;
}

static bool client_has_it(const struct fields *request, const struct representation *representation)
{
	int64_t date_ns;

	if (fields_get(request, "If-None-Match"))
		return any_etag_matches(request, "If-None-Match", representation->etag,
		                        COMPARE_WEAKLY);
	return date_of(request, "If-Modified-Since", representation, &date_ns) &&
	       representation->modified_ns <= date_ns;
}

/* RFC 9110 13.1.5. */
static bool range_applies(const struct fields *request, const struct representation *representation)
{
	struct text validator = text_trim(text_of(fields_get(request, "If-Range")));
	int64_t date_ns;

	if (validator.size == 0)
		return true;
	if (text_ends(validator, "\""))
		return etags_match(validator, representation->etag, COMPARE_STRONGLY);
	return date_of(request, "If-Range", representation, &date_ns) &&
	       representation->modified_ns == date_ns;
}

/* A position too large for 64 bits lies past the end of any file (RFC 9110 14.1.1). */
static bool position_parse(struct text digits, uint64_t *position)
{
	for (size_t i = 0; i < digits.size; i++)
		if (digits.data[i] < '0' || digits.data[i] > '9')
			return false;
	if (!text_to_number(digits, position))
		*position = UINT64_MAX;
	return digits.size > 0;
}

/* RFC 9110 14.1.2. A Range that is malformed, or is several ranges, selects the whole. */
static struct selection range_select(struct text range, uint64_t size_bytes)
{
	const struct selection whole = {200, 0, size_bytes};
	const struct selection unsatisfiable = {416, 0, 0};
	uint64_t first;
	uint64_t last = UINT64_MAX;

	if (!text_is_nocase(text_cut(&range, '='), "bytes") || !memchr(range.data, '-', range.size))
		return whole;

	struct text from = text_trim(text_cut(&range, '-'));
	struct text to = text_trim(range);

	if (from.size == 0) {
		uint64_t count;

		if (!position_parse(to, &count) || (count > 0 && size_bytes == 0))
			return whole;
		first = size_bytes - MIN(count, size_bytes);
	} else if (!position_parse(from, &first) || (to.size > 0 && !position_parse(to, &last)) ||
	           last < first) {
		return whole;
	}

	if (first >= size_bytes)
		return unsatisfiable;
	return (struct selection){206, first, MIN(last, size_bytes - 1) - first + 1};
}

struct selection conditions_select(const struct fields *request, bool is_get,
                                   const struct representation *representation)
{
	const char *range = fields_get(request, "Range");

	if (precondition_fails(request, representation))
		return (struct selection){.status = 412};
	if (client_has_it(request, representation))
		return (struct selection){.status = 304};
	if (is_get && range && range_applies(request, representation))
		return range_select(text_of(range), representation->size_bytes);
	return (struct selection){200, 0, representation->size_bytes};
}
