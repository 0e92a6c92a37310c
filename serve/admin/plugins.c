/* Turns a request that was meant for Varnish into scopes. */
#include "serve/admin/plugins.h"

#include "core/base/cleanup.h"
#include "core/key.h"

#define WILDCARD ".*"

/* Plugins read only the status, so a pattern that was taken literally would seem to have worked. */
#define PATTERN_SIGNS "*^$|\\"

/* Proxy Cache Purge's, and then those that Drupal's purgers are set up with. */
static const char *const tag_headers[] = {
	"X-Cache-Tags-Pattern", "Cache-Tags",          "Purge-Cache-Tags",
	"X-Cache-Tags",         "X-Drupal-Cache-Tags",
};

static bool read_tags(const struct fields *headers, struct scopes *scopes, struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(tag_headers); i++) {
		AUTO(buffer_free) struct buffer tags = {0};

		fields_join(headers, tag_headers[i], &tags);
		for (char *rest = tags.data, *tag; (tag = strsep(&rest, "|, \t"));) {
			if (strpbrk(tag, PATTERN_SIGNS))
				return error_usage(error, "%s must name whole tags, not a pattern",
				                   tag_headers[i]);
			if (*tag && !scopes_add(scopes, SCOPE_TAG, tag, NULL, error))
				return false;
		}
	}
	return true;
}

/* The plugin puts ".*" after a path that it has not escaped, so the path is taken literally. */
static bool read_pattern(const struct settings *settings, struct text pattern,
                         struct scopes *scopes, struct error *error)
{
	if (text_ends(pattern, WILDCARD))
		pattern.size -= strlen(WILDCARD);
	else if (text_ends(pattern, "/*"))
		pattern.size--;

	AUTO(pointer_free) char *typed = text_copy(pattern);
	AUTO(pointer_free) char *prefix = NULL;

	if (strpbrk(typed, PATTERN_SIGNS))
		return error_usage(error, "the only pattern is a path followed by " WILDCARD);
	return key_from_typed(typed, NULL, &prefix, error) &&
	       scopes_add(scopes, strcmp(prefix, "/") == 0 ? SCOPE_ALL : SCOPE_PREFIX, prefix,
	                  settings, error);
}

static bool read_scopes(const struct inquiry *inquiry, struct scopes *scopes, struct error *error)
{
	struct text form = text_of(fields_get(&inquiry->headers, "X-Purge-Method"));
	struct text path = key_path(inquiry->target);

	if (!read_tags(&inquiry->headers, scopes, error))
		return false;
	if (scopes->count > 0)
		return true;
	if (text_is_nocase(form, "regex") || text_ends(path, WILDCARD) || text_ends(path, "/*"))
		return read_pattern(inquiry->view.settings, path, scopes, error);

	/* Tags that went astray must not pass for a purge of the home page. */
	if (text_is_nocase(form, "tags"))
		return error_usage(error, "name the tags in X-Cache-Tags-Pattern");
	if (strcmp(inquiry->method, "BAN") == 0 && text_is(path, "/"))
		return error_usage(error, "name the tags in Cache-Tags, or ban /.* for everything");
	return scopes_add(scopes, SCOPE_URL, inquiry->target, inquiry->view.settings, error);
}

/* Plugins send many of these while an editor waits, so none waits for the edge. */
bool plugins_purge(struct inquiry *inquiry, struct error *error)
{
	AUTO(pointer_free) char *reason = string_format("a %s request", inquiry->method);
	AUTO(purge_order_free) struct purge_order order = {.author.reason = reason};
	json_auto_t *answer = NULL;

	if (!read_scopes(inquiry, &order.scopes, error) ||
	    !inquiry_purge(inquiry, order, &answer, error))
		return false;
	inquiry_reply_json(inquiry, 200, answer);
	return true;
}
