/* Resolves and rewrites the URLs in a response's headers. */
#include "core/http/location.h"

#include <curl/curl.h>
#include <strings.h>

#include "core/base/cleanup.h"
#include "core/key.h"

/* Stands for a site whose address is not known (RFC 2606). */
#define NAMELESS_SITE "http://site.invalid"

struct place place_of(const char *url)
{
	struct place place = {.secure = text_starts_nocase(text_of(url), "https://")};

	if (!place.secure && !text_starts_nocase(text_of(url), "http://"))
		return place;

	const char *host = strchr(url, '/') + 2;
	const char *rest = host + strcspn(host, "/?#");
	const char *colon = memrchr(host, ':', (size_t)(rest - host));

	if (!colon || rest[-1] == ']')
		colon = rest;
	place.authority = (struct text){host, (size_t)(rest - host)};
	place.host = (struct text){host, (size_t)(colon - host)};
	place.port = colon + 1 < rest ? (struct text){colon + 1, (size_t)(rest - colon - 1)}
	                              : text_of(place.secure ? "443" : "80");
	place.rest = text_of(rest);
	return place;
}

static bool same_host(const struct place *a, const struct place *b)
{
	return a->host.size > 0 && a->host.size == b->host.size &&
	       strncasecmp(a->host.data, b->host.data, a->host.size) == 0;
}

/* RFC 3986 5.2. The caller frees the result, which is NULL if either URL is malformed. */
static char *resolve(const char *base, const char *reference)
{
	CURLU *url = curl_url();
	char *resolved = NULL;

	if (curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
	    (!*reference || curl_url_set(url, CURLUPART_URL, reference, 0) == CURLUE_OK))
		curl_url_get(url, CURLUPART_URL, &resolved, 0);

	char *copy = string_copy(resolved);

	curl_free(resolved);
	curl_url_cleanup(url);
	return copy;
}

bool location_on_site(const char *url, const char *key, const char *reference,
                      struct buffer *target)
{
	struct text rest = text_of(reference);
	AUTO(pointer_free) char *without_fragment = text_copy(text_cut(&rest, '#'));
	AUTO(pointer_free) char *base = string_format("%s%s", url ? url : NAMELESS_SITE, key);
	AUTO(pointer_free) char *resolved = resolve(base, without_fragment);
	struct place site = place_of(base);
	struct place place = place_of(resolved);

	if (!reference || !same_host(&site, &place))
		return false;
	buffer_add(target, place.rest);
	return true;
}

bool location_is_self(const struct settings *settings, const char *key, const char *reference)
{
	const char *url = settings->url;
	AUTO(buffer_free) struct buffer target = {0};
	char target_key[KEY_MAX_BYTES + 1];

	/* When the site's name is not known, any host may be this one. */
	if (!url && place_of(reference).host.size > 0)
		buffer_add_string(&target, reference);
	else if (!location_on_site(url, key, reference, &target))
		return false;
	return key_normalise(buffer_view(&target), settings, target_key) == KEY_SOUND &&
	       strcmp(target_key, key) == 0;
}

bool location_rewrite(const char *origin, const char *url, const char *reference,
                      struct buffer *rewritten)
{
	struct place inside = place_of(origin);
	struct place outside = place_of(url);
	struct place place = place_of(reference);

	if (!same_host(&place, &inside) && !same_host(&place, &outside))
		return false;

	/* Another port is another service, and a move up to https must not be undone. */
	if (!text_equal(place.port, inside.port) ||
	    (place.secure && !inside.secure && !outside.secure))
		return false;

	/* Alone, "//x" and "/\x" would name a host (RFC 3986 4.2). */
	bool ambiguous = text_starts(place.rest, "//") || text_starts(place.rest, "/\\");

	buffer_add_string(rewritten, url ? url : ambiguous ? "/." : "");
	buffer_add_string(rewritten, text_starts(place.rest, "/") ? "" : "/");
	buffer_add(rewritten, place.rest);
	return true;
}
