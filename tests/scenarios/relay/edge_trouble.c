/* No purge is lost on its way to the edge, whatever fails. */
#include "tests/support/cdn.h"

#define TENANT "tenant:bakery"
#define TAG_A "bakery:url:/a"

static const char *settings_for(const struct cdn *cdn)
{
	return formatted("exec: echo page\n%s", cdn_settings(cdn, "tag-purge"));
}

/* For commands that run with no server. */
static struct cdn *cdn_alone(void)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);

	settings_write(NULL, settings_for(cdn));
	scratch_make_directory("tree");
	return cdn;
}

static json_t *edge_status(const struct server *server)
{
	return json_at(vpcache_try(server, "status", "--json")->json, "edge");
}

START_TEST(success_false_is_a_failure_that_is_retried_across_a_restart)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_start(settings_for(cdn));

	origin_set(cdn->api, "*",
	           "{\"success\": false, \"errors\": [{\"message\": \"try later\"}]}");

	json_t *answer = expect_exit(vpcache_try(server, "purge", "/a", "--json"), 3)->json;

	expect_contains(json_string_at(answer, "edge.error"), "try later");
	ck_assert_int_eq(json_number_at(edge_status(server), "pending"), 1);
	ck_assert(json_is_false(json_at(edge_status(server), "healthy")));
	ck_assert_int_ge(origin_request(cdn->api, 2)->arrived_ns -
	                         origin_request(cdn->api, 1)->arrived_ns,
	                 500 * MILLISECOND);

	server_kill(server);
	cdn_recover(cdn);
	server_restart(server);
	eventually(json_number_at(edge_status(server), "pending") == 0);
	ck_assert_uint_ge(cdn_purges(cdn, TAG_A), 1);
}
END_TEST

START_TEST(retry_after_is_obeyed_even_by_a_new_purge)
{
	struct cdn *cdn = cdn_start(CDN_FASTLY);
	struct server *server = server_start(settings_for(cdn), .faulty = true);

	origin_set(cdn->api, "*", "{\"msg\": \"slow down\"}", .status = 429,
	           .headers = WORDS("Retry-After: 300"));
	expect_contains(expect_exit(vpcache_try(server, "purge", "/a"), 3)->err, "429: slow down");
	cdn_recover(cdn);
	expect_exit(vpcache_try(server, "purge", "/b"), 3);
	ck_assert_uint_eq(origin_requests(cdn->api), 1);

	clock_advance(300 * SECOND);
	eventually(cdn_purges(cdn, TAG_A) == 1);
	ck_assert_uint_eq(cdn_purges(cdn, "bakery:url:/b"), 1);
}
END_TEST

START_TEST(a_clock_put_back_does_not_hold_purges_up)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_start(settings_for(cdn), .faulty = true);

	vpcache(server, "purge", "/b");
	clock_advance(-HOUR);
	vpcache(server, "purge", "/a");
	ck_assert_uint_ge(cdn_purges(cdn, TAG_A), 1);
}
END_TEST

START_TEST(a_command_gives_up_on_a_silent_provider_and_the_next_one_catches_up)
{
	struct cdn *cdn = cdn_alone();

	origin_hold(cdn->api);
	expect_contains(expect_exit(vpcache_try(NULL, "purge", "/a"), 3)->err, "no answer");
	origin_release(cdn->api);
	cdn_forget(cdn);

	vpcache(NULL, "purge", "/b");
	ck_assert_uint_eq(cdn_purges(cdn, TAG_A), 1);
}
END_TEST

START_TEST(turning_the_edge_on_relays_only_what_it_could_still_hold)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_start("exec: echo page\n", .faulty = true);

	vpcache(server, "purge", "/ancient");
	clock_advance(2 * DAY);
	vpcache(server, "purge", "/a");
	ck_assert(!scratch_exists("tree/.vpcache/edge.json"));

	settings_write(NULL, settings_for(cdn));
	server_signal(server, SIGHUP);
	server_await_log(server, "reloaded");
	eventually(cdn_purges(cdn, TAG_A) > 0);
	ck_assert_uint_eq(cdn_purges(cdn, "bakery:url:/ancient") + cdn_purges(cdn, TENANT), 0);

	server_signal(server, SIGHUP);
	eventually(count_of(server_log(server), "reloaded") == 2);
}
END_TEST

START_TEST(gc_folds_no_pending_purge_and_a_fold_repeats_none)
{
	struct cdn *cdn = cdn_alone();

	vpcache(NULL, "purge", "/b");
	vpcache(NULL, "purge", "/a", "--no-wait");
	expect_exit(process_start(vpcache_binary(), .arguments = WORDS("gc"),
	                          .clock_offset_ns = 400 * DAY),
	            0);
	expect_lacks(scratch_read("tree/.vpcache/ledger"), "\"/b\"");

	vpcache(NULL, "purge", "/c");
	ck_assert_uint_eq(cdn_purges(cdn, TAG_A), 1);
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 0);
}
END_TEST

START_TEST(a_damaged_cursor_or_a_new_ledger_purges_everything)
{
	struct cdn *cdn = cdn_alone();

	vpcache(NULL, "purge", "/a");
	scratch_write("tree/.vpcache/edge.json", "{\"vers");
	vpcache(NULL, "purge", "/b");
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 1);

	shell("rm tree/.vpcache/ledger tree/.vpcache/clock");
	vpcache(NULL, "purge", "/c");
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 2);
}
END_TEST

START_TEST(a_newer_cursor_is_refused_and_left_alone)
{
	cdn_alone();
	vpcache(NULL, "purge", "/a");
	scratch_write("tree/.vpcache/edge.json", "{\"version\": 2}");

	expect_contains(expect_exit(vpcache_try(NULL, "purge", "/b"), 3)->err, "newer vpcache");
	ck_assert_str_eq(scratch_read("tree/.vpcache/edge.json"), "{\"version\": 2}");
}
END_TEST

START_TEST(a_new_tenant_purges_the_former_one)
{
	struct cdn *cdn = cdn_alone();

	vpcache(NULL, "purge", "/a");
	shell("sed -i 's/tenant: bakery/tenant: deli/' vpcache.yaml");
	vpcache(NULL, "purge", "/b");
	ck_assert_uint_eq(cdn_purges(cdn, TENANT), 1);
	ck_assert_uint_eq(cdn_purges(cdn, "deli:url:/b"), 1);
}
END_TEST

START_TEST(an_unusable_token_stops_the_server_from_starting)
{
	cdn_alone();
	scratch_write("cdn.token", "Token:\n" CDN_TOKEN "\n");

	const char *message = expect_exit(vpcache_try(NULL, "serve"), 2)->err;

	expect_contains(message, "edge.token-file");
	expect_lacks(message, CDN_TOKEN);
}
END_TEST

START_TEST(what_dev_only_logged_is_not_confirmed_and_not_lost)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	struct server *server = server_start(settings_for(cdn), .arguments = WORDS("--dev"));

	expect_contains(expect_exit(vpcache_try(server, "purge", "/a"), 3)->err, "only logged");
	server_stop(server);
	ck_assert_uint_eq(origin_requests(cdn->api), 0);

	server_start(NULL);
	eventually(cdn_purges(cdn, TENANT) > 0);
	expect_contains(vpcache(NULL, "purge", "/b")->out, "edge: confirmed");
}
END_TEST

START_TEST(the_metrics_and_the_dashboard_show_what_is_pending)
{
	struct cdn *cdn = cdn_start(CDN_CLOUDFLARE);
	const char *const *signed_in = WORDS("Authorization: Bearer an-admin-token-of-some-length");

	scratch_write("admin.token", "an-admin-token-of-some-length\n");
	origin_set(cdn->api, "*", "{\"errors\": [{\"message\": \"<busy>\"}]}", .status = 503);

	struct server *server = server_start(formatted(
		"%sadmin-listen: 127.0.0.1:0\nadmin-token-file: admin.token\n", settings_for(cdn)));

	vpcache(server, "purge", "/a", "--no-wait");
	eventually(json_is_false(json_at(edge_status(server), "healthy")));

	const char *metrics =
		fetch(server, "/metrics", .address = server->admin, .headers = signed_in)->body;
	const char *dashboard =
		fetch(server, "/", .address = server->admin, .headers = signed_in)->body;

	expect_contains(metrics, "\nvpcache_edge_up 0\n");
	expect_contains(metrics, "\nvpcache_edge_pending_purges 1\n");
	expect_contains(dashboard, "pending at the edge");
	expect_contains(dashboard, "answered 503: &lt;busy&gt;");
	expect_lacks(dashboard, CDN_TOKEN);
}
END_TEST

SUITE(success_false_is_a_failure_that_is_retried_across_a_restart,
      retry_after_is_obeyed_even_by_a_new_purge, a_clock_put_back_does_not_hold_purges_up,
      a_command_gives_up_on_a_silent_provider_and_the_next_one_catches_up,
      turning_the_edge_on_relays_only_what_it_could_still_hold,
      gc_folds_no_pending_purge_and_a_fold_repeats_none,
      a_damaged_cursor_or_a_new_ledger_purges_everything, a_newer_cursor_is_refused_and_left_alone,
      a_new_tenant_purges_the_former_one, an_unusable_token_stops_the_server_from_starting,
      what_dev_only_logged_is_not_confirmed_and_not_lost,
      the_metrics_and_the_dashboard_show_what_is_pending)
