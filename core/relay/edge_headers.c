/* The headers for a CDN. */
#include "core/relay/edge_headers.h"

#include <inttypes.h>

#include "core/base/cleanup.h"
#include "core/base/timing.h"
#include "core/http/members.h"
#include "core/relay/edge/provider.h"
#include "core/relay/edge/tags.h"

/* Half of what either provider takes, and what a proxy in between is likely to. */
#define TAG_HEADER_MAX_BYTES (8 * KIB)

#define LIFETIME_MAX_NS (365 * DAY)

/*
 * What the source said to this cache must not steer the edge. Age and Date go too: the lifetime
 * that the edge is given counts from now, and it would subtract them (RFC 9111 4.2.3).
 */
static const char *const superseded[] = {
	"Age",
	"Date",
	"Expires",
	"CDN-Cache-Control",
	"Cloudflare-CDN-Cache-Control",
	"Surrogate-Control",
	"Cache-Tag",
	"Surrogate-Key",
};

static bool has_directive(const struct fields *headers, const char *name)
{
	AUTO(list_free) struct list directives = {0};

	members_of(headers, "Cache-Control", &directives);
	LIST_EACH(directive, &directives) {
		if (text_starts_nocase(text_of(directive), name))
			return true;
	}
	return false;
}

static bool forbids_sharing(const struct fields *headers)
{
	return has_directive(headers, "private") || has_directive(headers, "no-store") ||
	       has_directive(headers, "no-cache");
}

/* No purge reaches a browser, so it keeps only what is immutable or what a route asks it to. */
static void instruct_browsers(const struct settings *settings, const struct page *page,
                              struct fields *headers)
{
	const struct route *route = settings_route(settings, page->record.key);

	if (forbids_sharing(headers) || has_directive(headers, "immutable") ||
	    (route && fields_get(&route->headers, "Cache-Control")))
		return;

	fields_set(headers, "Cache-Control",
	           has_directive(headers, "no-transform") ? "public, max-age=0, no-transform"
	                                                  : "public, max-age=0");
}

/* False if they don't fit. The response's head shares its memory with the request's. */
static bool add_tags(const struct settings *settings, const struct page *page,
                     struct fields *headers)
{
	const struct provider *provider = provider_of(&settings->edge);
	struct subject subject = page_subject(settings, page);
	size_t max_bytes = MIN(TAG_HEADER_MAX_BYTES, settings->max_header_bytes / 4);
	AUTO(list_free) struct list tags = {0};
	AUTO(buffer_free) struct buffer joined = {0};

	if (!settings->edge.tenant)
		return true;
	if (!edge_tags_of_page(settings, &subject, max_bytes, &tags))
		return false;

	list_join(&tags, provider->tag_separator, &joined);
	fields_set(headers, provider->tag_header, buffer_string(&joined));
	return true;
}

static int64_t whole_seconds(int64_t duration_ns)
{
	return MIN(duration_ns, LIFETIME_MAX_NS) / SECOND;
}

void edge_headers_add(const struct settings *settings, const struct page *page,
                      int64_t fresh_for_ns, struct fields *headers)
{
	if (settings->edge.strategy == EDGE_NONE)
		return;

	const struct provider *provider = provider_of(&settings->edge);
	const struct lifetimes *lifetimes = &settings->edge.lifetimes;

	for (size_t i = 0; i < COUNT_OF(superseded); i++)
		fields_remove(headers, superseded[i]);
	instruct_browsers(settings, page, headers);

	/* These headers are sent for a second yet, while the page's freshness runs down. */
	int64_t max_age = whole_seconds(MIN(lifetimes->ttl_ns, fresh_for_ns - SECOND));
	bool tagged = add_tags(settings, page, headers);

	/* An edge that ignores Vary would hand one variant to everyone. */
	if (max_age <= 0 || !tagged || forbids_sharing(headers) ||
	    (page->record.variant && !provider->honours_vary)) {
		fields_set(headers, provider->control_header, "no-store");
		return;
	}

	AUTO(pointer_free)
	char *control = string_format("max-age=%" PRId64 ", stale-while-revalidate=%" PRId64
	                              ", stale-if-error=%" PRId64,
	                              max_age, whole_seconds(lifetimes->while_revalidate_ns),
	                              whole_seconds(lifetimes->if_error_ns));

	fields_set(headers, provider->control_header, control);
}
