/* A theme change is live at once, and a broken theme never costs a good page. */
#include "tests/support/site.h"

START_TEST(after_an_edit_and_purge_all_the_next_page_has_the_new_template)
{
	struct server *server = site_start();

	for (int round = 0; round < 10; round++) {
		scratch_write("theme/post.mustache", formatted("%d:{{title}}", round));
		vpcache(server, "purge-all");
		expect_body(server, "/posts/rye", formatted("%d:Rye", round));
	}
	scratch_write("theme/post.mustache", "unprompted");
	await_body(server, "/posts/rye", "unprompted");
}
END_TEST

START_TEST(a_broken_theme_purges_nothing_and_the_last_good_one_serves)
{
	struct server *server = site_start();

	expect_body(server, "/posts/rye", "post:Rye");

	const char *stamp = scratch_read("tree/.render-stamp");

	scratch_replace("theme/post.mustache", "new\n{{#title}}\n");
	server_await_log(server, "theme/post.mustache:2: ");
	expect_body(server, "/posts/spelt", "post:Spelt");
	expect_contains(vpcache_try(server, "purge-all")->err, "theme/post.mustache:2: ");
	ck_assert_int_ne(vpcache_try(server, "check")->status, 0);
	vpcache_try(server, "warm", "/about");
	server_restart(server);
	expect_cache(expect_body(server, "/posts/rye", "post:Rye"), "hit");
	ck_assert_str_eq(scratch_read("tree/.render-stamp"), stamp);

	scratch_replace("theme/post.mustache", "mended");
	await_body(server, "/posts/rye", "mended");
}
END_TEST

static const char *fingerprint(const char *flag)
{
	return vpcache(NULL, "fingerprint", flag)->out;
}

START_TEST(the_fingerprint_covers_what_templates_see)
{
	site_write();
	settings_write(NULL, SITE_SETTINGS);

	const char *plain = fingerprint("--ttl=1h");

	ck_assert_str_eq(fingerprint("--ttl=2h"), plain);
	ck_assert_str_ne(fingerprint("--title=Mill"), plain);
	ck_assert_str_ne(fingerprint("--url=https://example.com"), plain);
	ck_assert_str_ne(fingerprint("--raw-html=true"), plain);
	ck_assert_str_ne(fingerprint("--posts-per-page=3"), plain);
}
END_TEST

START_TEST(a_missing_or_circular_template_is_a_broken_theme)
{
	site_write();
	settings_write(NULL, SITE_SETTINGS);
	scratch_write("theme/list.mustache", "{{>list}}");
	expect_contains(vpcache_try(NULL, "fingerprint")->err, "list.mustache:1: ");
	shell("rm theme/list.mustache");
	expect_contains(vpcache_try(NULL, "fingerprint")->err, "no template named list");
	site_write();
	shell("rm theme/404.mustache");
	expect_contains(vpcache_try(NULL, "fingerprint")->err, "404.mustache is missing");
}
END_TEST

START_TEST(the_css_that_an_old_page_names_still_loads)
{
	site_write();
	scratch_write("theme/post.mustache", "{{assets.css/main.css}}");
	scratch_write("theme/css/main.css", "red");
	scratch_write("theme/css/main.css.bak", "private");

	struct server *server = server_start(SITE_SETTINGS);
	const char *old = fetch(server, "/posts/rye")->body;

	scratch_replace("theme/css/main.css", "blue");
	vpcache(server, "purge-all");
	expect_body(server, fetch(server, "/posts/rye")->body, "blue");
	server_restart(server);
	expect_header(expect_body(server, old, "red"), "Cache-Control",
	              "public, max-age=31536000, immutable");
	expect_header(expect_body(server, "/theme/css/main.css", "blue"), "Cache-Control",
	              "public, max-age=0");
	expect_status(server, "/theme/css/main.0000000000000000.css", 404);
	expect_status(server, "/theme/css/main.css.bak", 404);
}
END_TEST

SUITE(after_an_edit_and_purge_all_the_next_page_has_the_new_template,
      a_broken_theme_purges_nothing_and_the_last_good_one_serves,
      the_fingerprint_covers_what_templates_see, a_missing_or_circular_template_is_a_broken_theme,
      the_css_that_an_old_page_names_still_loads)
