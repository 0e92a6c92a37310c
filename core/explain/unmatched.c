/* Rendered pages leave their names in the board's filter; other files are looked up by name. */
#include "core/explain/unmatched.h"

#include <fcntl.h>

#include "core/base/cleanup.h"
#include "core/key.h"

#define WARNINGS_MAX 20

/* The type of the file at the key's path plus the ending, or 0. */
static mode_t file_type(const struct view *view, const char *key, const char *ending)
{
	AUTO(buffer_free) struct buffer path = {0};
	struct stat status;

	buffer_add_byte(&path, '.');
	key_decode(key_path(key), true, &path);
	buffer_add_string(&path, ending);
	return fstatat(view->tree->root_fd, path.data, &status, 0) < 0 ? 0
	                                                               : status.st_mode & S_IFMT;
}

static bool url_has_page(const struct view *view, const char *key)
{
	if (board_has_seen(view->tree->board, SCOPE_URL, key))
		return true;
	if (strchr(key, '?'))
		return false;
	if (text_ends(text_of(key), "/"))
		return S_ISREG(file_type(view, key, "index.html")) ||
		       (strcmp(key, "/") == 0 && S_ISREG(file_type(view, key, "home/index.html")));
	return S_ISREG(file_type(view, key, "")) || S_ISREG(file_type(view, key, ".html"));
}

/* With no source no purge takes anything out of service, and the answer says that already. */
static bool url_is_asset(const struct view *view, const char *key)
{
	return view->settings->source != SOURCE_NONE &&
	       !board_has_seen(view->tree->board, SCOPE_URL, key) && !strchr(key, '?') &&
	       !media_is_page(media_type_of(key_path(key))) && S_ISREG(file_type(view, key, ""));
}

static char *url_doubt(const struct view *view, const char *key)
{
	int size = (int)strlen(key);

	if (url_is_asset(view, key))
		return string_format(
			"%.200s is an asset that vpcache did not render, so it is served "
			"whatever is purged; replace or delete the file",
			key);
	if (url_has_page(view, key))
		return NULL;

	AUTO(pointer_free)
	char *twin = key[size - 1] == '/' ? string_format("%.*s", size - 1, key)
	                                  : string_format("%s/", key);

	if (*twin && url_has_page(view, twin))
		return string_format("no page is stored for %.200s; did you mean %.200s?", key,
		                     twin);
	return string_format("no page is stored for %.200s", key);
}

static char *prefix_doubt(const struct view *view, const char *prefix)
{
	if (board_has_seen(view->tree->board, SCOPE_PREFIX, prefix) ||
	    file_type(view, prefix, "") || file_type(view, prefix, ".html"))
		return NULL;
	return string_format("no stored page has ever been under %.200s%s", prefix,
	                     strchr(prefix, '*') ? "; a prefix takes no wildcard" : "");
}

static char *tag_doubt(const struct view *view, const char *tag)
{
	const struct settings *settings = view->settings;

	if (board_has_seen(view->tree->board, SCOPE_TAG, tag))
		return NULL;
	for (size_t i = 0; i < settings->route_count; i++)
		if (list_has(&settings->routes[i].tags, text_of(tag)))
			return NULL;
	return string_format("no stored page has ever had the tag \"%.200s\"%s", tag,
	                     strchr(tag, ',') ? "; give each tag by itself" : "");
}

/* A sentence that the caller frees, or NULL if the scope may well match. */
static char *scope_doubt(const struct view *view, const struct scope *scope)
{
	switch (scope->kind) {
	case SCOPE_URL:
		return url_doubt(view, scope->value);
	case SCOPE_PREFIX:
		return prefix_doubt(view, scope->value);
	case SCOPE_ROUTE:
		return prefix_doubt(view, scope->route_prefix);
	case SCOPE_TAG:
		return tag_doubt(view, scope->value);
	case SCOPE_ALL:
		break;
	}
	return NULL;
}

void unmatched_warn(json_t *answer, const struct view *view, const struct scopes *scopes)
{
	size_t count = 0;

	for (size_t i = 0; i < scopes->count; i++) {
		AUTO(pointer_free) char *doubt = scope_doubt(view, &scopes->items[i]);

		if (doubt && ++count <= WARNINGS_MAX)
			answer_warn(answer, "%s", doubt);
	}
	if (count > WARNINGS_MAX)
		answer_warn(answer, "%zu more of the scopes match no page", count - WARNINGS_MAX);
}
