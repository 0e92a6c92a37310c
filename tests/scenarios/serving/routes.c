/* Routes: parts of a site with rules of their own. */
#include "tests/support/observe.h"

#define ROUTES                                                                           \
	"ttl: 1h\n"                                                                      \
	"stale-while-revalidate: 0\n"                                                    \
	"routes:\n"                                                                      \
	"  - {name: posts, prefix: /posts, ttl: 12h, tags: [writing]}\n"                 \
	"  - {name: live, prefix: /posts/live, ttl: 1m, stale-while-revalidate: 1d}\n"   \
	"  - {name: cart, prefix: /cart, bypass: true}\n"                                \
	"  - {name: fonts, prefix: /fonts, headers: {Cache-Control: 'max-age=31536000, " \
	"immutable'}}\n"

START_TEST(the_longest_prefix_decides_the_lifetimes)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, ROUTES, .faulty = true);

	page_store(server, origin, "/posts/a", "old", "new");
	page_store(server, origin, "/posts/live/a", "old", "new");
	page_store(server, origin, "/postscript", "old", "new");
	clock_advance(2 * HOUR);

	expect_cache(fetch(server, "/posts/a"), "hit");
	expect_cache(fetch(server, "/posts/live/a"), "hit; detail=stale");
	expect_cache(fetch(server, "/postscript"), "fwd=stale; stored; detail=expired");
}
END_TEST

START_TEST(a_routes_pages_carry_its_tags)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, ROUTES);

	page_store(server, origin, "/posts/a", "old", "new");
	page_store(server, origin, "/about", "old", "new");
	vpcache(server, "purge", "--tag", "writing");

	expect_body(server, "/posts/a", "new");
	expect_body(server, "/about", "old");
}
END_TEST

START_TEST(a_routes_headers_are_on_files_and_on_rendered_pages)
{
	scratch_write("tree/fonts/a.woff2", "font");

	struct origin *origin = origin_start();
	struct server *server = server_before(origin, ROUTES);

	origin_set(origin, "*", "page", .headers = WORDS("Cache-Control: max-age=60"));
	expect_header(fetch(server, "/fonts/a.woff2"), "Cache-Control",
	              "max-age=31536000, immutable");
	expect_header(fetch(server, "/fonts/list"), "Cache-Control", "max-age=31536000, immutable");
	expect_header(fetch(server, "/about"), "Cache-Control", "max-age=60");
}
END_TEST

START_TEST(a_bypassed_route_is_neither_read_nor_stored)
{
	scratch_write("tree/cart/index.html", "placed");

	struct origin *origin = origin_start();
	struct server *server = server_before(origin, ROUTES);

	origin_set(origin, "*", "live");
	expect_cache(expect_body(server, "/cart/", "live"), "fwd=bypass");
	expect_cache(expect_body(server, "/a/../%63art/", "live"), "fwd=bypass");
	ck_assert_uint_eq(origin_requests(origin), 2);
	ck_assert_str_eq(scratch_read("tree/cart/index.html"), "placed");
}
END_TEST

static const char *const edges[] = {"", "edge: {strategy: swr-periodic}\n"};

START_TEST(a_route_asks_no_cdn_to_keep_what_is_private_or_a_stand_in)
{
	for (size_t i = 0; i < COUNT_OF(edges); i++) {
		scratch_write("spare/down.html", "fallback");

		struct origin *origin = origin_start();
		struct server *server = server_before(
			origin, formatted("%sfallback: spare\n"
		                          "routes: [{name: all, prefix: /, headers: "
		                          "{CDN-Cache-Control: max-age=600, X-Accel-Expires: 600, "
		                          "Other-Cache-Control: max-age=600}}]\n",
		                          edges[i]));

		origin_set(origin, "/mine", "mine");
		origin_set(origin, "/cookie", "new", .headers = WORDS("Set-Cookie: session=2"));
		origin_set(origin, "/down", "sorry", .status = 500);

		expect_header(fetch(server, "/mine", .headers = WORDS("Cookie: session=1")),
		              "CDN-Cache-Control", "no-store");
		expect_header(fetch(server, "/cookie"), "CDN-Cache-Control", "no-store");
		expect_header(fetch(server, "/cookie"), "Other-Cache-Control", "no-store");
		expect_header(fetch(server, "/cookie"), "X-Accel-Expires", "0");
		expect_header(expect_body(server, "/down", "fallback"), "CDN-Cache-Control",
		              "no-store");
		server_stop(server);
	}
}
END_TEST

SUITE(the_longest_prefix_decides_the_lifetimes, a_routes_pages_carry_its_tags,
      a_routes_headers_are_on_files_and_on_rendered_pages,
      a_bypassed_route_is_neither_read_nor_stored,
      a_route_asks_no_cdn_to_keep_what_is_private_or_a_stand_in)
