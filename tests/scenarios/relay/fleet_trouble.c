/* A fleet whose Redis fails or forgets, and a fleet behind an edge. */
#include "tests/support/cdn.h"
#include "tests/support/fleet.h"

#define PRICE_TAG "bakery:url:/price"

static bool sends(const struct server *node, const char *price)
{
	return strcmp(fetch(node, "/price")->body, price) == 0;
}

static bool edge_may_keep(const struct server *node)
{
	return strcmp(reply_header(fetch(node, "/price"), "CDN-Cache-Control"), "no-store") != 0;
}

static int64_t edge_calls(const struct server *node)
{
	return json_number_at(vpcache_try(node, "status", "--json")->json, "edge.calls");
}

START_TEST(redis_restarted_empty_purges_everything_and_the_fleet_goes_on)
{
	struct fleet *fleet = fleet_start("");

	redis_kill(fleet);
	origin_set(fleet->origin, "/price", "12");
	redis_start(fleet);
	for (size_t i = 0; i < NODES; i++)
		server_await_log(fleet->nodes[i], "Redis no longer has the purges");
	expect_price(fleet, "12");

	origin_set(fleet->origin, "/price", "14");
	expect_contains(vpcache(fleet->nodes[0], "purge", "/price")->out, "web2, web3");
	expect_price(fleet, "14");
}
END_TEST

START_TEST(a_node_that_redis_forgot_is_still_waited_for)
{
	struct fleet *fleet = fleet_start("");

	eventually(strstr(scratch_read("web1/tree/.vpcache/fleet.json"), "web3"));
	process_signal(fleet->nodes[2]->process, SIGSTOP);
	redis_cli(fleet, "FLUSHALL");
	server_await_log(fleet->nodes[0], "Redis no longer has the purges");

	struct process *purge = vpcache_try(fleet->nodes[0], "purge", "/price");

	process_signal(fleet->nodes[2]->process, SIGCONT);
	expect_contains(expect_exit(purge, 3)->err, "not confirmed by web3");
}
END_TEST

START_TEST(a_node_that_the_stream_has_left_behind_purges_everything_locally)
{
	struct fleet *fleet = fleet_start("");

	server_stop(fleet->nodes[2]);
	origin_set(fleet->origin, "/price", "12");
	vpcache(fleet->nodes[0], "purge", "/price");
	vpcache(fleet->nodes[0], "purge", "/other");
	expect_body(fleet->nodes[0], "/price", "12");
	eventually(json_number_at(vpcache(fleet->nodes[0], "status", "--json")->json,
	                          "fleet.nodes.0.lag") == 0);
	redis_cli(fleet, "XTRIM vpcache:shop:stream MAXLEN 1");

	server_restart(fleet->nodes[2]);
	expect_body(fleet->nodes[2], "/price", "12");
	expect_contains(server_log(fleet->nodes[2]), "everything was purged on this node");
	vpcache(fleet->nodes[2], "purge", "/other");
	expect_cache(fetch(fleet->nodes[0], "/price"), "hit");
}
END_TEST

START_TEST(a_purge_that_an_old_dump_lacks_still_reaches_a_node_that_was_down)
{
	struct fleet *fleet = fleet_start("");

	server_stop(fleet->nodes[2]);
	redis_cli(fleet, "SAVE");
	origin_set(fleet->origin, "/price", "12");
	vpcache(fleet->nodes[0], "purge", "/price");

	redis_kill(fleet);
	redis_start(fleet);
	server_await_log(fleet->nodes[0], "has caught up");
	server_restart(fleet->nodes[2]);
	expect_price(fleet, "12");
}
END_TEST

START_TEST(a_message_that_cannot_be_read_purges_everything)
{
	struct fleet *fleet = fleet_start("");

	origin_set(fleet->origin, "/price", "12");
	redis_cli(fleet, "XADD vpcache:shop:stream '*' message '{\"version\": 2, \"name\": 7}'");
	for (size_t i = 0; i < NODES; i++)
		server_await_log(fleet->nodes[i], "cannot read");
	expect_price(fleet, "12");
}
END_TEST

START_TEST(a_node_without_redis_serves_warns_the_edge_and_sends_its_purges_later)
{
	struct fleet *fleet = fleet_start("edge:\n  strategy: swr-periodic\n");
	struct server *node = fleet->nodes[0];

	ck_assert(edge_may_keep(node));
	redis_cli(fleet, "SAVE");
	redis_kill(fleet);
	eventually(!edge_may_keep(fleet->nodes[1]));

	server_restart(node);
	ck_assert(!edge_may_keep(node));
	origin_set(fleet->origin, "/price", "12");
	expect_contains(expect_exit(vpcache_try(node, "purge", "/price"), 3)->err,
	                "cannot reach Redis");
	ck_assert(sends(node, "12") && sends(fleet->nodes[1], "10"));

	redis_start(fleet);
	for (size_t i = 0; i < NODES; i++) {
		eventually(sends(fleet->nodes[i], "12") && edge_may_keep(fleet->nodes[i]));
		expect_lacks(server_log(fleet->nodes[i]), "everything was purged");
	}
}
END_TEST

START_TEST(a_node_starts_though_redis_hangs)
{
	struct fleet *fleet = fleet_prepare(NULL);

	process_signal(fleet->redis, SIGSTOP);

	struct server *node = fleet_start_node(fleet, 0, "", 0);

	process_signal(fleet->redis, SIGCONT);
	expect_contains(server_log(node), "does not answer");
	server_await_log(node, "has caught up");
}
END_TEST

START_TEST(the_edge_is_purged_by_the_sender_and_again_by_a_late_node)
{
	struct cdn *cdn = cdn_start(CDN_FASTLY);
	struct fleet *fleet = fleet_start(cdn_settings(cdn, "tag-purge"));
	struct server *late = fleet->nodes[2];

	process_signal(late->process, SIGSTOP);

	int64_t start_ns = time_steady();

	vpcache(fleet->nodes[0], "purge", "/price", "--no-wait");
	eventually(cdn_purges(cdn, PRICE_TAG) > 0);
	process_signal(late->process, SIGCONT);

	ck_assert_int_ge(origin_request(cdn->api, 0)->arrived_ns - start_ns, 2 * SECOND);
	eventually(edge_calls(late) > 0);
	ck_assert_uint_ge(cdn_purges(cdn, PRICE_TAG), 2);
	ck_assert_int_eq(edge_calls(fleet->nodes[1]), 0);
}
END_TEST

START_TEST(a_flush_during_the_wait_confirms_nothing)
{
	struct fleet *fleet = fleet_start("");

	eventually(strstr(scratch_read("web1/tree/.vpcache/fleet.json"), "web3"));
	process_signal(fleet->nodes[2]->process, SIGSTOP);

	struct process *purge = vpcache_start(fleet->nodes[0], "purge", "/price");

	eventually(strstr(vpcache(fleet->nodes[1], "purges")->out, "/price"));
	redis_cli(fleet, "DEL vpcache:shop:nodes");
	process_finish(purge);
	process_signal(fleet->nodes[2]->process, SIGCONT);
	expect_contains(expect_exit(purge, 3)->err, "not confirmed by web3");
}
END_TEST

START_TEST(a_node_whose_disk_made_it_late_purges_the_edge_again)
{
	struct cdn *cdn = cdn_start(CDN_FASTLY);
	struct fleet *fleet = fleet_prepare(NULL);
	const char *edge = cdn_settings(cdn, "tag-purge");
	struct server *first = fleet_start_node(fleet, 0, edge, 0);
	struct server *slow = server_start(formatted("%s%s", fleet_settings(fleet, 1), edge),
	                                   .directory = "web2", .faulty = true);

	vpcache(first, "purge", "/other");

	struct fault *disk = fault_start(FAULT_WRITE, "web2/tree/.vpcache/ledger", FAULT_SLOW);

	vpcache(first, "purge", "/price", "--no-wait");
	fault_await_hits(disk, 1);
	eventually(cdn_purges(cdn, PRICE_TAG) == 2);
	ck_assert_int_eq(edge_calls(slow), 0);

	fault_stop(disk);
	eventually(cdn_purges(cdn, PRICE_TAG) > 2);
}
END_TEST

START_TEST(a_node_that_works_through_a_backlog_is_not_taken_for_down)
{
	struct fleet *fleet = fleet_prepare(NULL);
	struct server *first = fleet_start_node(fleet, 0, "", 0);
	struct server *busy =
		server_start(fleet_settings(fleet, 1), .directory = "web2", .faulty = true);

	vpcache(first, "purge-all");
	server_stop(busy);
	for (int i = 0; i < 40; i++)
		vpcache(first, "purge", formatted("/%d", i), "--no-wait");
	vpcache(first, "purge-all");

	/* Only the last of these purges rewrites the stamp. */
	struct fault *disk = fault_start(FAULT_SYNC, "web2/tree", FAULT_SLOW);
	struct process *again = vpcache_start(busy, "serve");

	fault_await_hits(disk, 1);

	json_t *node = json_at(vpcache_try(first, "status", "--json")->json, "fleet.nodes.1");

	ck_assert(json_is_true(json_at(node, "live")));
	ck_assert_int_lt(json_number_at(node, "lag"), 41);
	fault_stop(disk);
	process_await_out(again, "listen");
}
END_TEST

START_TEST(a_node_that_served_before_it_could_first_join_distrusts_its_pages)
{
	struct fleet *fleet = fleet_prepare(WORDS("--requirepass", "hunter2"));

	scratch_write("web1/password", "hunter2");
	scratch_write("web2/password", "wrong");

	struct server *first = fleet_start_node(fleet, 0, "  password-file: password\n", 0);
	struct server *second = fleet_start_node(fleet, 1, "  password-file: password\n", 0);

	expect_body(second, "/price", "10");
	origin_set(fleet->origin, "/price", "12");
	vpcache(first, "purge", "/price");

	redis_kill(fleet);
	scratch_write("web2/password", "hunter2");
	redis_start(fleet);
	server_await_log(second, "has caught up");
	expect_body(second, "/price", "12");
}
END_TEST

SUITE(redis_restarted_empty_purges_everything_and_the_fleet_goes_on,
      a_node_that_redis_forgot_is_still_waited_for,
      a_node_that_the_stream_has_left_behind_purges_everything_locally,
      a_purge_that_an_old_dump_lacks_still_reaches_a_node_that_was_down,
      a_message_that_cannot_be_read_purges_everything,
      a_node_without_redis_serves_warns_the_edge_and_sends_its_purges_later,
      a_node_starts_though_redis_hangs, the_edge_is_purged_by_the_sender_and_again_by_a_late_node,
      a_flush_during_the_wait_confirms_nothing,
      a_node_whose_disk_made_it_late_purges_the_edge_again,
      a_node_that_works_through_a_backlog_is_not_taken_for_down,
      a_node_that_served_before_it_could_first_join_distrusts_its_pages)
