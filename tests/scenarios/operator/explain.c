/* why and status. */
#include "tests/scenarios/operator/shop.h"

START_TEST(why_gives_the_facts_and_the_purge_responsible)
{
	struct shop shop = shop_open(SHOP_ROUTES);

	origin_set(shop.origin, "/blog/a", "old",
	           .headers = WORDS("Cache-Tag: rye", "Cache-Control: max-age=3600"));
	shop_stock(shop, "/blog/a");

	const json_t *why = shop_ask(shop, "why", "https://example.org/blog/./a?utm_source=x");

	expect_text(why, "key", "/blog/a");
	expect_text(why, "verdict", "fresh");
	expect_text(why, "route", "blog");
	expect_text(why, "tags.0", "rye");
	expect_text(why, "tags.1", "writing");
	expect_null(why, "purge");
	ck_assert_str_eq(scratch_read(json_string_at(why, "file")), "old");
	ck_assert_str_gt(json_string_at(why, "expires"), json_string_at(why, "rendered"));

	vpcache(shop.server, "purge", "/blog/a");
	vpcache(shop.server, "purge", "--tag", "rye", "--reason", "wrong flour");
	vpcache(shop.server, "purge-all", "--soft");
	why = shop_ask(shop, "why", "/blog/a");
	expect_text(why, "verdict", "purged");
	expect_text(why, "purge.reason", "wrong flour");
	expect_contains(vpcache(shop.server, "why", "/blog/a")->out, "tag:rye");
	ck_assert_uint_eq(origin_requests(shop.origin), 1);
}
END_TEST

START_TEST(why_and_status_reach_every_verdict)
{
	struct shop shop = shop_open(SHOP_ROUTES);

	origin_set(shop.origin, "/expired", "old", .headers = WORDS("Cache-Control: max-age=60"));
	shop_stock(shop, "/fresh", "/blog/stale", "/expired", "/blog/purged", "/damaged");
	scratch_write("tree/logo.png", "an asset");
	scratch_write("tree/damaged.html", "scribbled on");
	clock_advance(2 * HOUR);
	vpcache(shop.server, "purge", "/blog/stale", "--soft");
	vpcache(shop.server, "purge", "/blog/purged");

	expect_verdict(shop, "/fresh", "fresh");
	expect_verdict(shop, "/blog/stale", "stale");
	expect_verdict(shop, "/expired", "expired");
	expect_verdict(shop, "/blog/purged", "purged");
	expect_verdict(shop, "/damaged", "damaged");
	expect_verdict(shop, "/nothing", "missing");
	expect_verdict(shop, "/cart/1", "bypass");

	const json_t *status = shop_ask(shop, "status");

	for (const char *const *verdict = WORDS("fresh", "stale", "expired", "purged", "damaged");
	     *verdict; verdict++)
		expect_number(status, formatted("pages.%s", *verdict), 1);
	expect_number(status, "routes.blog.purged", 1);
	expect_number(status, "routes.blog.fresh", 0);
	expect_number(status, "assets", 1);
	expect_number(status, "rendered.files", 10);
	expect_contains(vpcache(shop.server, "status")->out, "blog: 1 stale, 1 purged");
}
END_TEST

START_TEST(why_finds_damage_that_keeps_the_size_and_date)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/a");

	int64_t modified_ns = scratch_identity("tree/a.html").modified_ns;

	scratch_write("tree/a.html", "odd");
	scratch_set_mtime("tree/a.html", modified_ns);
	expect_verdict(shop, "/a", "damaged");
}
END_TEST

START_TEST(why_lists_variants)
{
	struct shop shop = shop_open("");

	origin_set(shop.origin, "/a", "hello", .headers = WORDS("Vary: Accept-Language"));
	fetch(shop.server, "/a", .headers = WORDS("Accept-Language: de"));
	vpcache(shop.server, "purge", "/a");
	fetch(shop.server, "/a", .headers = WORDS("Accept-Language: fr"));

	const json_t *why = shop_ask(shop, "why", "/a");

	expect_text(why, "verdict", "fresh");
	expect_text(why, "variants.0.verdict", "purged");
	expect_text(why, "variants.1.verdict", "fresh");
	expect_number(shop_ask(shop, "purge", "/a", "--count"), "pages", 2);
}
END_TEST

START_TEST(why_says_why_a_url_is_not_cached)
{
	struct shop shop = shop_open("");

	origin_set(shop.origin, "/login", "hello", .headers = WORDS("Set-Cookie: id=1"));
	fetch(shop.server, "/login");
	expect_verdict(shop, "/login", "missing");
	expect_contains(vpcache(shop.server, "why", "/login")->out, "cookie");
}
END_TEST

START_TEST(status_gives_the_cutoff_and_the_health_of_the_source)
{
	scratch_write("theme/page.html", "one");

	struct shop shop = shop_open("theme: [theme]\n");
	const char *at = json_string_at(shop_ask(shop, "purge-all"), "at");

	shop_stock(shop, "/a");

	const json_t *status = shop_ask(shop, "status");

	expect_text(status, "cutoff", at);
	expect_contains(scratch_read("tree/.render-stamp"), json_string_at(status, "fingerprint"));
	ck_assert_int_gt(json_number_at(status, "bytes"), 3);
	ck_assert(json_is_true(json_at(status, "server.source.healthy")));

	origin_down(shop.origin);
	expect_status(shop.server, "/b", 503);
	expect_contains(vpcache(shop.server, "status")->out, "origin, its last render failed");
	for (int i = 0; i < 10; i++)
		expect_status(shop.server, formatted("/%d", i), 503);
	expect_contains(vpcache(shop.server, "status")->out, "origin, failing");

	server_stop(shop.server);
	expect_null(shop_ask(shop, "status"), "server");
}
END_TEST

START_TEST(status_shows_a_clock_that_was_set_back)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/a");
	clock_advance(-3 * HOUR);
	expect_contains(vpcache(shop.server, "status")->err, "ahead");

	/* The tree's own clock is lost too, so nothing vouches for the page's date. */
	server_stop(shop.server);
	shell("rm tree/.vpcache/clock");
	expect_number(shop_ask(shop, "status"), "skew.pages", 1);
}
END_TEST

START_TEST(reports_write_nothing_to_a_plain_tree)
{
	scratch_write("tree/docs/index.html", "docs");
	settings_write(NULL, "");

	expect_number(vpcache(NULL, "status", "--json")->json, "pages.fresh", 1);
	expect_text(vpcache(NULL, "why", "/docs/", "--json")->json, "kind", "placed");
	expect_contains(vpcache(NULL, "why", "/docs")->out, "redirects");
	expect_size(vpcache(NULL, "purges", "--json")->json, "purges", 0);
	vpcache(NULL, "purge-all", "--dry-run");
	ck_assert_str_eq(shell("ls -A tree")->out, "docs\n");
	expect_exit(vpcache_try(NULL, "why"), 2);
}
END_TEST

START_TEST(before_the_first_start_they_say_what_makes_the_tree)
{
	settings_write(NULL, "exec: echo page\n");
	expect_contains(expect_exit(vpcache_try(NULL, "why", "/"), 1)->err, "`vpcache serve`");
	expect_contains(expect_exit(vpcache_try(NULL, "status"), 1)->err, "`vpcache serve`");
	ck_assert(!scratch_exists("tree"));
}
END_TEST

SUITE(why_gives_the_facts_and_the_purge_responsible, why_and_status_reach_every_verdict,
      why_finds_damage_that_keeps_the_size_and_date, why_lists_variants,
      why_says_why_a_url_is_not_cached, status_gives_the_cutoff_and_the_health_of_the_source,
      status_shows_a_clock_that_was_set_back, reports_write_nothing_to_a_plain_tree,
      before_the_first_start_they_say_what_makes_the_tree)
