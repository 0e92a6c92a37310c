/* purge and purge-all: what each scope covers, and what the operator is told. */
#include <pwd.h>
#include <unistd.h>

#include "tests/scenarios/operator/shop.h"

START_TEST(a_url_covers_its_queries_and_nothing_else)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/", "/a", "/a?page=2", "/a/b", "/b?page=2", "/b?page=3", "/caf%C3%A9");

	struct process *purge =
		vpcache(shop.server, "purge", "/", "https://example.org/a", "/b?page=2", "/café");

	ck_assert_str_eq(purge->err, "");
	shop_expect(shop, "new", "/", "/a", "/a?page=2", "/b?page=2", "/caf%c3%a9");
	shop_expect(shop, "old", "/a/b", "/b?page=3");
}
END_TEST

START_TEST(a_prefix_matches_whole_segments)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/blog", "/blog/", "/blog/x?y", "/blogroll");
	expect_size(shop_ask(shop, "purge", "--prefix", "/blog/"), "warnings", 0);
	shop_expect(shop, "new", "/blog", "/blog/", "/blog/x?y");
	shop_expect(shop, "old", "/blogroll");
}
END_TEST

START_TEST(a_tag_comes_from_the_source_or_the_route)
{
	struct shop shop = shop_open(SHOP_ROUTES);

	shop_stock(shop, "/bread", "/cake", "/blog/x", "/about");
	expect_size(shop_ask(shop, "purge", "--tag", "bread", "--tag", "writing"), "warnings", 0);
	shop_expect(shop, "new", "/bread", "/blog/x");
	shop_expect(shop, "old", "/cake", "/about");
}
END_TEST

START_TEST(a_route_keeps_its_paths_after_it_is_removed)
{
	struct shop shop = shop_open(SHOP_ROUTES);

	shop_stock(shop, "/blog/a", "/blog/b", "/blog/drafts/c");
	vpcache(shop.server, "purge", "--route", "blog");

	settings_write(NULL, shop_settings(shop, ""));
	server_restart(shop.server);
	shop_expect(shop, "new", "/blog/a");
	shop_expect(shop, "old", "/blog/drafts/c");

	vpcache(shop.server, "undo");
	shop_expect(shop, "old", "/blog/b");
}
END_TEST

START_TEST(bad_usage_purges_nothing)
{
	struct shop shop = shop_open(SHOP_ROUTES);
	struct server *server = shop.server;

	expect_contains(expect_exit(vpcache_try(server, "purge", "/a", "--route", "blg"), 2)->err,
	                "blog, drafts, cart");
	expect_contains(expect_exit(vpcache_try(server, "purge"), 2)->err, "purge-all");
	expect_exit(vpcache_try(server, "purge", ""), 2);
	expect_exit(vpcache_try(server, "purge", "--prefix", ""), 2);
	expect_exit(vpcache_try(server, "purge", "--tag", ""), 2);
	expect_exit(vpcache_try(server, "purge-all", "/a"), 2);
	expect_exit(vpcache_try(server, "purge-all", "--reason", formatted("%01001d", 0)), 2);
	expect_number(shop_ask(shop, "purges"), "in_force", 0);

	vpcache(server, "purge-all", "--reason", formatted("%01000d", 0));
}
END_TEST

START_TEST(one_call_is_one_entry_that_says_who_when_and_why)
{
	struct shop shop = shop_open("");
	const json_t *made =
		shop_ask(shop, "purge", "/a", "--tag", "t", "--soft", "--reason", "typo");

	shell("SUDO_USER=ann $VPCACHE purge-all");

	const json_t *listed = shop_ask(shop, "purges");

	expect_size(listed, "purges", 2);
	expect_contains(json_string_at(listed, "purges.0.by"), "ann@");
	expect_text(listed, "purges.1.id", json_string_at(made, "id"));
	expect_text(listed, "purges.1.at", json_string_at(made, "at"));
	expect_text(listed, "purges.1.mode", "soft");
	expect_text(listed, "purges.1.scopes.0", "url:/a");
	expect_text(listed, "purges.1.scopes.1", "tag:t");
	expect_text(listed, "purges.1.reason", "typo");

	expect_contains(shell("env -u SUDO_USER $VPCACHE purge /b --json")->out,
	                formatted("%s@", getpwuid(getuid())->pw_name));
}
END_TEST

START_TEST(a_reason_cannot_forge_a_line)
{
	struct shop shop = shop_open("");

	vpcache(shop.server, "purge-all", "--reason", "one\ntwo\033[2J");

	const char *listed = vpcache(shop.server, "purges")->out;

	ck_assert_uint_eq(count_of(listed, "\n"), 2);
	expect_lacks(listed, "\033");
	expect_text(shop_ask(shop, "purges"), "purges.0.reason", "one\ntwo\033[2J");
}
END_TEST

START_TEST(a_dry_run_counts_and_changes_nothing)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/bread", "/cake", "/about");
	scratch_write("tree/placed.html", "a page");
	scratch_write("tree/logo.png", "an asset");

	const json_t *dry = shop_ask(shop, "purge", "--tag", "prices", "--count", "--dry-run");

	ck_assert(json_is_true(json_at(dry, "dry_run")));
	expect_number(dry, "pages", 2);
	expect_number(shop_ask(shop, "purge-all", "--count", "--dry-run"), "pages", 4);
	expect_contains(vpcache(shop.server, "purge-all", "--dry-run")->out, "dry run");
	shop_expect(shop, "old", "/bread", "/about");

	const json_t *real = shop_ask(shop, "purge", "--tag", "prices", "--count");

	ck_assert(json_is_false(json_at(real, "dry_run")));
	expect_number(real, "pages", 2);
	expect_text(real, "id", json_string_at(dry, "id"));
}
END_TEST

START_TEST(what_matches_nothing_is_recorded_with_a_warning)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/bread", "/docs/", "/list?page=2");
	scratch_write("tree/old/index.html", "placed");
	scratch_write("tree/note.html", "placed");
	scratch_write("tree/logo.png", "an asset");
	expect_size(shop_ask(shop, "purge", "/list", "/old/", "/note", "--prefix", "/old"),
	            "warnings", 0);

	const json_t *answer = shop_ask(shop, "purge", "/nothing", "/docs", "/logo.png", "--tag",
	                                "prizes", "--prefix", "/bre");

	expect_contains(json_string_at(answer, "warnings.0"), "no page is stored for /nothing");
	expect_contains(json_string_at(answer, "warnings.1"), "did you mean /docs/?");
	expect_contains(json_string_at(answer, "warnings.2"), "asset");
	expect_contains(json_string_at(answer, "warnings.3"), "prizes");
	expect_contains(json_string_at(answer, "warnings.4"), "/bre");
	expect_number(shop_ask(shop, "purges"), "in_force", 2);
	expect_contains(vpcache(shop.server, "purge", "/nothing", "-q")->err, "warning");
}
END_TEST

START_TEST(a_name_that_is_only_a_files_does_not_pass_for_a_match)
{
	const struct {
		const char *flag;
		const char *value;
		const char *warning; /* NULL if it covers a page */
	} rows[] = {
		{"--", "/bread.html", "did you mean /bread?"},
		{"--", "/docs/index.html", "did you mean /docs/?"},
		{"--", "/index.html", "did you mean /?"},
		{"--", "/plain", "did you mean /plain.html?"},
		{"--", "/img/logo.png?v=2", "asset"},
		{"--", "/docs/*", "--prefix"},
		{"--prefix", "/bread.html", "/bread.html"},
		{"--prefix", "/img", "asset"},
		{"--prefix", "/.vpcache", "/.vpcache"},
		{"--", "/old/2019", NULL},
		{"--", "/old/2019/index.html", NULL},
		{"--prefix", "/old", NULL},
		{"--prefix", "/bread", NULL},
	};
	struct shop shop = shop_open("");

	shop_stock(shop, "/", "/bread", "/docs/", "/plain.html");
	scratch_write("tree/old/2019/index.html", "placed");
	scratch_write("tree/img/logo.png", "an asset");
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		const struct process *purge = vpcache(shop.server, "purge", "--dry-run", "--count",
		                                      rows[i].flag, rows[i].value);

		expect_contains(purge->out, rows[i].warning ? "covers 0 pages" : "covers 1 page");
		if (rows[i].warning)
			expect_contains(purge->err, rows[i].warning);
		else
			ck_assert_str_eq(purge->err, "");
	}
}
END_TEST

START_TEST(a_purge_needs_to_read_no_page)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/bread");
	server_stop(shop.server);

	struct fault *records = fault_start(FAULT_READ, "tree/.vpcache/records*", EIO);
	struct fault *body = fault_start(FAULT_READ, "tree/bread*", EIO);

	vpcache(shop.server, "purge", "/bread", "--tag", "bread", "--prefix", "/bread");
	ck_assert_uint_eq(records->hits + body->hits, 0);

	vpcache(shop.server, "purge", "/bread", "--count");
	ck_assert_uint_gt(records->hits, 0);
}
END_TEST

START_TEST(a_purge_that_is_not_durable_fails_loudly)
{
	struct shop shop = shop_open("");

	vpcache(shop.server, "purge", "/a");
	fault_start(FAULT_SYNC, "tree/.vpcache/ledger*", EIO);

	struct process *purge = expect_exit(vpcache_try(shop.server, "purge-all"), 1);

	ck_assert_str_eq(purge->out, "");
	expect_contains(purge->err, "Input/output error");
}
END_TEST

START_TEST(with_no_source_it_says_that_files_stay)
{
	scratch_write("site/index.html", "home");
	expect_contains(vpcache(NULL, "purge-all", "--tree", "site")->err,
	                "no file leaves service");

	expect_exit(vpcache_try(NULL, "purge-all", "--tree", "stie"), 1);
	ck_assert(!scratch_exists("stie"));

	expect_lacks(vpcache(NULL, "purge-all", "--tree", "new", "--exec", "true")->err,
	             "no source");
	ck_assert(scratch_exists("new/.render-stamp"));
}
END_TEST

START_TEST(a_source_that_only_the_server_was_given_counts)
{
	struct server *server = server_start("", .arguments = WORDS("--exec", "echo page"));

	expect_body(server, "/a", "page\n");
	ck_assert_str_eq(vpcache(server, "purge", "/a")->err, "");
	expect_text(vpcache(server, "why", "/a", "--json")->json, "verdict", "purged");
	expect_contains(vpcache(server, "why", "/a")->err, "the server's flags");
}
END_TEST

START_TEST(purge_all_records_the_theme_or_refuses)
{
	scratch_write("theme/page.html", "one");
	settings_write(NULL, "exec: echo page\ntheme: [theme]\n");
	vpcache(NULL, "purge-all");

	struct server *server = server_start(NULL);

	expect_number(vpcache(server, "purges", "--json")->json, "in_force", 1);
	server_stop(server);

	shell("mv theme elsewhere");
	expect_contains(vpcache_try(NULL, "purge-all")->err, "--force");
	expect_number(vpcache(NULL, "purges", "--json")->json, "in_force", 1);
	vpcache(NULL, "purge-all", "--force");
	expect_number(vpcache(NULL, "purges", "--json")->json, "in_force", 2);
}
END_TEST

START_TEST(a_soft_purge_sends_the_old_page_while_it_refreshes)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/a");
	vpcache(shop.server, "purge", "/a", "--soft");
	expect_cache(expect_body(shop.server, "/a", "old"), "hit; detail=stale");
	eventually(strcmp(fetch(shop.server, "/a")->body, "new") == 0);
}
END_TEST

START_TEST(a_purge_that_makes_its_tree_says_so)
{
	settings_write(NULL, "exec: echo page\n");
	expect_contains(vpcache(NULL, "purge-all", "--tree", "typo")->err, "did not exist");
	ck_assert_str_eq(vpcache(NULL, "purge-all", "--tree", "typo")->err, "");
}
END_TEST

SUITE(a_url_covers_its_queries_and_nothing_else, a_prefix_matches_whole_segments,
      a_tag_comes_from_the_source_or_the_route, a_route_keeps_its_paths_after_it_is_removed,
      bad_usage_purges_nothing, one_call_is_one_entry_that_says_who_when_and_why,
      a_reason_cannot_forge_a_line, a_dry_run_counts_and_changes_nothing,
      what_matches_nothing_is_recorded_with_a_warning,
      a_name_that_is_only_a_files_does_not_pass_for_a_match, a_purge_needs_to_read_no_page,
      a_purge_that_is_not_durable_fails_loudly, with_no_source_it_says_that_files_stay,
      a_source_that_only_the_server_was_given_counts, purge_all_records_the_theme_or_refuses,
      a_soft_purge_sends_the_old_page_while_it_refreshes, a_purge_that_makes_its_tree_says_so)
