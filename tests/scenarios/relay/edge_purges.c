/* Purges reach the edge: every scope, from every origin, within the provider's limits. */
#include "core/base/cleanup.h"
#include "tests/support/cdn.h"

#define TENANT "tenant:bakery"

static struct server *server_behind(const struct cdn *cdn, const char *more)
{
	return server_start(formatted("exec: 'echo \"Cache-Tag: $VPCACHE_QUERY\" >&3; env'\n%s%s",
	                              cdn_settings(cdn, "tag-purge"), more));
}

/* Turns the arguments into one purge of that many URLs. */
static struct process *purge_many(int count)
{
	return shell("\"$VPCACHE\" purge $(seq -f /page/%%g %d)", count);
}

static void every_scope_reaches(enum cdn_kind kind)
{
	static const struct {
		const char *page;
		const char *flag;
		const char *value;
	} cases[] = {
		{"/a?page=2", "--", "/a"},
		{"/Caf%C3%A9,%20etc", "--", "/Café, etc"},
		{"/blog/2024/x", "--prefix", "/blog/"},
		{"/1/2/3/4/5/6/7/8/9/10/11", "--prefix", "/1/2/3/4/5/6/7/8/9/10"},
		{"/t?Rye", "--tag", "Rye"},
		{"/shop/cake", "--route", "shop"},
		{"/news/today", "--tag", "daily"},
	};
	struct cdn *cdn = cdn_start(kind);
	struct server *server =
		server_behind(cdn, "routes:\n  - {name: shop, prefix: /shop}\n"
	                           "  - {name: news, prefix: /news, tags: [daily]}\n");
	struct reply *bystander = fetch(server, "/blogroll");

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct reply *reply = fetch(server, cases[i].page);

		ck_assert_msg(!cdn_dropped(cdn, reply), "%s was purged early", cases[i].page);
		vpcache(server, "purge", cases[i].flag, cases[i].value);
		ck_assert_msg(cdn_dropped(cdn, reply), "%s was not purged", cases[i].page);
	}
	ck_assert(!cdn_dropped(cdn, bystander));

	expect_contains(vpcache(server, "purge-all")->out, "edge: confirmed");
	ck_assert(cdn_dropped(cdn, bystander));
}

START_TEST(every_scope_reaches_cloudflare)
{
	every_scope_reaches(CDN_CLOUDFLARE);
}
END_TEST

START_TEST(every_scope_reaches_fastly)
{
	every_scope_reaches(CDN_FASTLY);
}
END_TEST

START_TEST(a_large_purge_is_batched_and_a_huge_one_takes_everything)
{
	struct cdn *cdn = cdn_start(CDN_FASTLY);

	settings_write(NULL, cdn_settings(cdn, "tag-purge"));
	scratch_make_directory("tree");

	purge_many(600);
	for (int i = 1; i <= 600; i++)
		ck_assert_uint_ge(cdn_purges(cdn, formatted("bakery:url:/page/%d", i)), 1);
	ck_assert_uint_eq(origin_requests(cdn->api), 3);
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 0);

	purge_many(6000);
	ck_assert_uint_eq(origin_requests(cdn->api), 4);
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 1);
}
END_TEST

START_TEST(purges_past_the_rate_limit_wait_and_are_coalesced)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_start(formatted("exec: echo page\n%s  calls-per-minute: 1\n",
	                                               cdn_settings(cdn, "hybrid")),
	                                     .faulty = true);

	vpcache(server, "purge", "/0");
	for (int i = 1; i <= 3; i++)
		expect_contains(
			expect_exit(vpcache_try(server, "purge", formatted("/%d", i)), 3)->err,
			"rate limit");
	ck_assert_int_eq(
		json_number_at(vpcache_try(server, "status", "--json")->json, "edge.pending"), 3);
	ck_assert_uint_eq(origin_requests(cdn->api), 1);

	clock_advance(MINUTE);
	eventually(cdn_purges(cdn, "bakery:url:/3") == 1);
	ck_assert_uint_eq(cdn_purges(cdn, "bakery:url:/1"), 1);
	ck_assert_uint_eq(origin_requests(cdn->api), 2);
}
END_TEST

START_TEST(commands_share_cloudflare_s_allowance)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);

	settings_write(NULL, cdn_settings(cdn, "tag-purge"));
	scratch_make_directory("tree");

	struct process *purge = purge_many(300);

	ck_assert_uint_eq(origin_requests(cdn->api), 3);
	for (int i = 0; i < 100 && purge->status == 0; i++)
		purge = vpcache_try(NULL, "purge", formatted("/%d", i));

	/* The stand-in fails the test if there were too many. */
	expect_contains(expect_exit(purge, 3)->err, "rate limit");
	ck_assert_uint_ge(origin_requests(cdn->api), 25);
}
END_TEST

START_TEST(each_purge_is_repeated_for_a_response_that_was_on_its_way)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_start(
		formatted("exec: echo page\n%s", cdn_settings(cdn, "tag-purge")), .faulty = true);

	vpcache(server, "purge", "/a");
	server_kill(server);
	clock_advance(5 * SECOND);
	server_restart(server);

	eventually(cdn_purges(cdn, "bakery:url:/a") == 2);
	eventually(
		json_is_null(json_at(vpcache(server, "status", "--json")->json, "edge.next_call")));
	ck_assert_uint_eq(origin_requests(cdn->api), 2);
}
END_TEST

START_TEST(the_local_purge_comes_first_and_no_wait_returns)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_behind(cdn, "");

	fetch(server, "/a");
	origin_hold(cdn->api);
	vpcache(server, "purge", "/a", "--no-wait");
	origin_await_requests(cdn->api, 1);

	expect_cache(fetch(server, "/a"), "fwd=stale; stored; detail=purged");
	expect_contains(vpcache(server, "purges")->out, "pending");
	origin_release(cdn->api);
	eventually(!strstr(vpcache(server, "purges")->out, "pending"));
}
END_TEST

START_TEST(admin_and_theme_purges_are_relayed)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);

	scratch_write("admin.token", "an-admin-token-of-some-length\n");
	scratch_write("theme/page.html", "old");

	struct server *server = server_behind(
		cdn, "theme: [theme]\nadmin-listen: 127.0.0.1:0\nadmin-token-file: admin.token\n");

	eventually(cdn_purges(cdn, TENANT) > 0);
	expect_reply(fetch(server, "/purge", .address = server->admin, .method = "POST",
	                   .headers = WORDS("Authorization: Bearer an-admin-token-of-some-length",
	                                    "Content-Type: application/json"),
	                   .body = "{\"urls\": [\"/a\"]}"),
	             200, NULL);
	ck_assert_uint_ge(cdn_purges(cdn, "bakery:url:/a"), 1);
}
END_TEST

START_TEST(a_file_server_relays_purges_and_deploys)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);

	scratch_write("one/a/index.html", "one");
	scratch_write("two/a/index.html", "two");
	shell("ln -s one tree");

	struct server *server = server_start(cdn_settings(cdn, "tag-purge"));
	struct reply *alias = expect_body(server, "/a/index.html", "one");

	vpcache(server, "purge", "/a/");
	ck_assert(cdn_dropped(cdn, alias));
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 0);

	shell("ln -s two next && mv -T next tree");
	eventually(cdn_purges(cdn, TENANT) > 0);
	vpcache(server, "purge", "/b");
	ck_assert_uint_ge(cdn_purges(cdn, "bakery:url:/b"), 1);
}
END_TEST

START_TEST(dev_only_logs_the_calls)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_behind(cdn, "dev: true\n");

	vpcache(server, "purge", "/a");
	server_await_log(server, "would purge bakery:url:/a");
	ck_assert_uint_eq(origin_requests(cdn->api), 0);
}
END_TEST

START_TEST(calls_are_audited_and_the_token_is_shown_nowhere)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);

	scratch_write("cdn.token", "\xEF\xBB\xBF" CDN_TOKEN "\r\n\r\n");

	struct server *server = server_behind(cdn, "debug: true\n");

	origin_set(cdn->api, "*", "{\"errors\": [{\"message\": \"bad " CDN_TOKEN "\"}]}",
	           .status = 400);
	vpcache(server, "purge", "/a", "--no-wait");
	server_await_log(server, "answered 400");
	cdn_recover(cdn);
	vpcache(server, "purge", "/b");

	json_t *edge = json_at(vpcache(server, "status", "--json")->json, "edge");

	ck_assert_int_ge(json_number_at(edge, "failures"), 1);
	ck_assert_int_eq(json_number_at(edge, "last_call.status"), 200);
	ck_assert(json_real_value(json_at(edge, "last_call.seconds")) > 0);
	expect_contains(scratch_read("tree/.vpcache/edge.log"), "\"purge\":[\"bakery:url:/a\"]");

	expect_lacks(expect_status(server, "/env", 200)->body, CDN_TOKEN);
	expect_lacks(server_log(server), CDN_TOKEN);
	shell("! grep -rq %s tree", CDN_TOKEN);
}
END_TEST

START_TEST(a_post_that_is_saved_is_purged_at_the_edge)
{
	struct cdn *cdn = cdn_start(CDN_FASTLY);

	vpcache(NULL, "init", "--quiet", ".");
	shell("sed -i '/^listen:/d' vpcache.yaml");

	struct server *server = server_start(
		formatted("%s%s", scratch_read("vpcache.yaml"), cdn_settings(cdn, "tag-purge")));
	struct reply *post = expect_status(server, "/posts/hello", 200);

	eventually(
		cdn_purges(cdn, TENANT) >= 2 &&
		json_is_null(json_at(vpcache(server, "status", "--json")->json, "edge.next_call")));
	cdn_forget(cdn);
	shell("echo More. >>posts/hello.md");
	eventually(cdn_dropped(cdn, post));
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 0);
}
END_TEST

SUITE(every_scope_reaches_cloudflare, every_scope_reaches_fastly,
      a_large_purge_is_batched_and_a_huge_one_takes_everything,
      purges_past_the_rate_limit_wait_and_are_coalesced, commands_share_cloudflare_s_allowance,
      each_purge_is_repeated_for_a_response_that_was_on_its_way,
      the_local_purge_comes_first_and_no_wait_returns, admin_and_theme_purges_are_relayed,
      a_file_server_relays_purges_and_deploys, dev_only_logs_the_calls,
      calls_are_audited_and_the_token_is_shown_nowhere, a_post_that_is_saved_is_purged_at_the_edge)
