/* Which of an answer's fields are stored, and how a 304 renews them. */
#include "core/http/caching.h"

#include "core/base/cleanup.h"
#include "core/http/forward.h"
#include "core/http/media.h"

void caching_keep(const struct fields *headers, struct fields *kept)
{
	AUTO(fields_free) struct fields copy = {0};

	fields_add_all(&copy, headers);
	forward_drop_hop_by_hop(&copy);
	caching_hide(&copy);
	fields_remove(&copy, "Age");
	fields_remove(&copy, "Content-Length");
	fields_add_all(kept, &copy);
}

bool caching_ask_if_changed(const struct fields *stored, struct fields *request)
{
	const char *etag = fields_get(stored, "ETag");
	const char *modified = fields_get(stored, "Last-Modified");
	const char *type = fields_get(stored, "Content-Type");

	/* WordPress dates a feed by its newest post, so a deleted one would stay in it for ever. */
	if (media_is(type, "application/rss+xml") || media_is(type, "application/atom+xml"))
		return false;

	/* One of them only: some origins answer 304 when either matches. */
	if (etag)
		fields_set(request, "If-None-Match", etag);
	else if (modified)
		fields_set(request, "If-Modified-Since", modified);
	return etag || modified;
}

void caching_update(struct fields *stored, const struct fields *not_modified)
{
	/* These describe the stored bytes, which a 304 leaves as they are. */
	static const char *const fixed[] = {
		"Content-Length", "Content-Encoding", "Content-Range",
		"Content-MD5",    "Content-Digest",   "ETag",
	};
	AUTO(fields_free) struct fields news = {0};

	fields_add_all(&news, not_modified);
	forward_drop_hop_by_hop(&news);
	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		fields_remove(&news, fixed[i]);

	/* Left in place, the old Date would make the renewed page as old as before. */
	fields_remove(stored, "Date");
	FIELDS_EACH(field, &news)
		fields_remove(stored, field.name);
	fields_add_all(stored, &news);
}
