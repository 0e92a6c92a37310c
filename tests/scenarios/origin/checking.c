/* `check` tries the origin, and says what it found and what to change. */
#include "tests/support/scenario.h"

static struct origin *start(void)
{
	struct origin *origin = origin_start();

	settings_write(NULL, formatted("origin: %s\n", origin->url));
	return origin;
}

static const char *said(int status)
{
	return expect_exit(vpcache_try(NULL, "check"), status)->out;
}

START_TEST(it_names_the_header_that_keeps_pages_out)
{
	static const struct {
		const char *header;
		const char *advice;
	} rows[] = {
		{"Set-Cookie: PHPSESSID=1", "the cookie PHPSESSID"},
		{"Cache-Control: no-store", "\"Cache-Control: no-store\""},
		{"Pragma: no-cache", "\"Pragma: no-cache\""},
		{"Expires: 0", "\"Expires: 0\""},
		{"Vary: *", "\"Vary: *\""},
		{"Vary: Accept-Encoding, user-agent", "User-Agent out of Vary"},
	};
	struct origin *origin = start();

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		origin_set(origin, "/", "home", .headers = WORDS(rows[i].header));
		expect_contains(said(0), rows[i].advice);
	}
	origin_set(origin, "/", "home", .headers = WORDS("Vary: *", "Cache-Control: max-age=60"));
	expect_lacks(said(0), "Cache-Control");
}
END_TEST

START_TEST(it_finds_the_sitemap)
{
	struct origin *origin = start();

	origin_set(origin, "/", "home");
	origin_set(origin, "/robots.txt", "\xef\xbb\xbfsitemap: /map.xml\r\n");
	origin_set(origin, "/map.xml", "<urlset/>");
	expect_contains(said(0), "the sitemap is /map.xml");
}
END_TEST

START_TEST(it_fails_for_a_loop_and_for_an_origin_that_is_down)
{
	struct origin *origin = start();

	origin_set(origin, "/", "", .status = 301, .headers = WORDS("Location: /"));
	expect_contains(said(1), "loop");
	origin_down(origin);
	expect_contains(said(1), "is running");
}
END_TEST

START_TEST(an_https_origin_must_have_a_trusted_certificate)
{
	shell("mkdir -p inner/tree && cd inner && echo home >tree/index.html && "
	      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a "
	      "-addext subjectAltName=IP:127.0.0.1 -keyout a.key -out a.crt 2>&1");

	struct server *inner =
		server_start("tls-cert: a.crt\ntls-key: a.key\n", .directory = "inner");

	expect_status(server_start(formatted("origin: %s\n", inner->url)), "/", 503);
	expect_contains(said(1), "the system trusts");
}
END_TEST

START_TEST(it_sees_that_the_origin_has_the_listeners_address)
{
	struct origin *origin = start();

	origin_set(origin, "/", "home");
	expect_lacks(said(0), "would listen");
	expect_contains(vpcache(NULL, "check", "--listen", origin->url + strlen("http://"))->out,
	                "set listen to another port");
}
END_TEST

SUITE(it_names_the_header_that_keeps_pages_out, it_finds_the_sitemap,
      it_fails_for_a_loop_and_for_an_origin_that_is_down,
      an_https_origin_must_have_a_trusted_certificate,
      it_sees_that_the_origin_has_the_listeners_address)
