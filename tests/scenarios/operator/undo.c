/* undo, and the list of purges in force. */
#include "tests/scenarios/operator/shop.h"

START_TEST(undo_restores_what_it_can_and_says_what_it_cannot)
{
	struct shop shop = shop_open("");

	origin_set(shop.origin, "/brief", "old", .headers = WORDS("Cache-Control: max-age=60"));
	shop_stock(shop, "/a", "/b", "/visited", "/bread", "/brief");
	vpcache(shop.server, "purge", "--tag", "bread");
	vpcache(shop.server, "purge-all");
	shop_expect(shop, "new", "/visited");
	clock_advance(2 * DAY);

	const json_t *answer = shop_ask(shop, "undo", "--count");

	expect_text(answer, "undone.scopes.0", "all");
	expect_number(answer, "pages.restored", 2);
	expect_number(answer, "pages.rendered_since", 1);
	expect_number(answer, "pages.still_purged", 1);
	expect_number(answer, "pages.expired", 1);
	shop_expect(shop, "old", "/a", "/b");
	shop_expect(shop, "new", "/visited", "/bread", "/brief");
}
END_TEST

START_TEST(undoing_purge_all_restores_the_earlier_cutoff)
{
	struct shop shop = shop_open("");

	shop_expect(shop, "old", "/before");

	const char *first = json_string_at(shop_ask(shop, "purge-all"), "at");

	shop_stock(shop, "/between");
	vpcache(shop.server, "purge-all");
	expect_text(shop_ask(shop, "undo"), "cutoff", first);
	expect_contains(scratch_read("tree/.render-stamp"), first);

	server_restart(shop.server);
	shop_expect(shop, "old", "/between");
	shop_expect(shop, "new", "/before");
}
END_TEST

START_TEST(undo_takes_an_id_once)
{
	struct shop shop = shop_open("");

	expect_exit(vpcache_try(shop.server, "undo"), 1);
	shop_stock(shop, "/a", "/b");

	const char *id = json_string_at(shop_ask(shop, "purge", "/a"), "id");

	vpcache(shop.server, "purge", "/b");
	expect_exit(vpcache_try(shop.server, "undo", "0"), 2);
	expect_exit(vpcache_try(shop.server, "undo", "last"), 2);
	expect_exit(vpcache_try(shop.server, "undo", ""), 2);
	expect_exit(vpcache_try(shop.server, "undo", "99"), 1);

	expect_contains(vpcache(shop.server, "undo", id, "--count")->out, "restored     1 page\n");
	expect_contains(expect_exit(vpcache_try(shop.server, "undo", id), 1)->err, "not in force");
	shop_expect(shop, "old", "/a");
	shop_expect(shop, "new", "/b");
}
END_TEST

START_TEST(undo_passes_over_a_change_of_theme)
{
	scratch_write("theme/page.html", "one");

	struct shop shop = shop_open("theme: [theme]\non-theme-change: soft\n");

	shop_stock(shop, "/a");
	vpcache(shop.server, "purge", "/a");
	server_stop(shop.server);
	scratch_write("theme/page.html", "two");
	server_restart(shop.server);

	expect_text(shop_ask(shop, "undo"), "undone.scopes.0", "url:/a");

	const json_t *why = shop_ask(shop, "why", "/a");

	expect_text(why, "verdict", "stale");
	expect_text(why, "purge.cause", "theme");
	expect_contains(vpcache(shop.server, "undo", json_string_at(why, "purge.id"))->err,
	                "earlier theme");
	expect_verdict(shop, "/a", "fresh");
}
END_TEST

START_TEST(purges_shows_what_each_has_cost)
{
	struct shop shop = shop_open("");

	shop_stock(shop, "/bread", "/cake", "/about");
	vpcache(shop.server, "purge", "--tag", "prices");
	vpcache(shop.server, "purge", "/about");
	shop_expect(shop, "new", "/bread", "/bread", "/cake", "/never-stored");

	const json_t *answer = shop_ask(shop, "purges");

	expect_number(answer, "purges.0.cost", 0);
	expect_number(answer, "purges.1.cost", 2);
}
END_TEST

START_TEST(purges_lists_the_latest_in_force)
{
	struct shop shop = shop_open("");

	expect_contains(vpcache(shop.server, "purges")->out, "no purge is in force");
	for (int i = 1; i <= 4; i++)
		vpcache(shop.server, "purge", formatted("/%d", i));
	vpcache(shop.server, "undo");

	const json_t *answer = shop_ask(shop, "purges", "--limit", "2");

	expect_number(answer, "in_force", 3);
	expect_size(answer, "purges", 2);
	expect_text(answer, "purges.0.scopes.0", "url:/3");
	expect_text(answer, "purges.1.scopes.0", "url:/2");
	expect_contains(vpcache(shop.server, "purges", "--limit", "2")->out, "and 1 older");
	expect_exit(vpcache_try(shop.server, "purges", "--limit", "10001"), 2);
}
END_TEST

SUITE(undo_restores_what_it_can_and_says_what_it_cannot,
      undoing_purge_all_restores_the_earlier_cutoff, undo_takes_an_id_once,
      undo_passes_over_a_change_of_theme, purges_shows_what_each_has_cost,
      purges_lists_the_latest_in_force)
