/* Asks a server what it did, in the ways that an operator can. */
#include "tests/support/observe.h"

#include <glob.h>

#include "core/base/cleanup.h"

void page_store_then_change(struct server *server, struct origin *origin, const char *path,
                            const char *body, const char *next)
{
	struct visit_request request = {.path = path};

	origin_set(origin, path, body);
	check_header(check_reply(visit_finish(visit_begin(server, request)), 200, body),
	             "Cache-Status", "vpcache; fwd=uri-miss; stored");
	origin_set(origin, path, next);
}

const char *body_at(const struct server *server, const char *path)
{
	return fetch(server, path)->body;
}

const char *verdict_of(const struct server *server, const char *url)
{
	return json_string_at(vpcache(server, "why", url, "--json")->json, "verdict");
}

int64_t troubles_of(const struct server *server, const char *kind)
{
	return json_number_at(vpcache(server, "status", "--json")->json,
	                      formatted("server.troubles.%s", kind));
}

/* Other diagnostics share the log, and its last line may be unfinished. */
static json_t *decision_find(const char *log, size_t index)
{
	for (struct text rest = text_of(log); memchr(rest.data, '\n', rest.size);) {
		struct text line = text_cut(&rest, '\n');

		if (!text_starts(line, "{") || index-- > 0)
			continue;

		json_t *decision = json_loadb(line.data, line.size, 0, NULL);

		if (!decision)
			test_fail("not JSON: %.*s", TEXT_ARGS(line));
		return test_keep(decision);
	}
	return NULL;
}

json_t *decision_await(const struct server *server, size_t index)
{
	json_t *decision;

	eventually((decision = decision_find(server_log(server), index)));
	return decision;
}

const char *scratch_find(const char *pattern)
{
	AUTO(globfree) glob_t found = {0};

	glob(pattern, 0, NULL, &found);
	if (found.gl_pathc != 1)
		test_fail("%zu files match %s", found.gl_pathc, pattern);
	return formatted("%s", found.gl_pathv[0]);
}
