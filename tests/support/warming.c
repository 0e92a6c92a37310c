/* Helpers for the scenarios of the warmer and the admin listener. */
#include "tests/support/warming.h"

#include "core/base/cleanup.h"

struct origin *warming_origin(const char *more_yaml)
{
	struct origin *origin = origin_start();

	origin_set(origin, "/p/*", "a page");
	settings_write(NULL, formatted("origin: %s\nurl: https://example.org\nwarm-rate: 0\n%s",
	                               origin->url, more_yaml));
	return origin;
}

void warming_write_urls(int count)
{
	scratch_write("urls", "");
	for (int i = 0; i < count; i++)
		scratch_append("urls", formatted("/p/%d\n", i));
}

const char *warming_asked(struct origin *origin, size_t first)
{
	const char *asked = "";

	for (size_t i = first; i < origin_requests(origin); i++)
		asked = formatted("%s%s%s", asked, *asked ? " " : "",
		                  origin_request(origin, (int)i)->target);
	return asked;
}

struct process *check_tally(struct process *process, int rendered, int fresh, int failed,
                            int remaining)
{
	const json_t *json = process->json;

	if (json_number_at(json, "rendered") != rendered ||
	    json_number_at(json, "fresh") != fresh || json_number_at(json, "failed") != failed ||
	    json_number_at(json, "remaining") != remaining)
		test_fail("expected %d rendered, %d fresh, %d failed and %d remaining, not %s",
		          rendered, fresh, failed, remaining, process->out);
	return process;
}

struct server *admin_server_start(struct origin **origin, const char *more_yaml)
{
	scratch_write("token", "\xEF\xBB\xBF" ADMIN_TOKEN "\r\n");
	*origin = warming_origin(
		formatted("admin-listen: 127.0.0.1:0\nadmin-token-file: token\n%s", more_yaml));
	return server_start(NULL);
}

static void json_release(void *json)
{
	json_decref(json);
}

json_t *admin_json(struct reply *reply)
{
	json_t *json = json_loads(check_reply(reply, 200, NULL)->body, 0, NULL);

	if (!json)
		test_fail("this is not JSON: %s", reply->body);
	test_defer(json_release, json);
	return json;
}
