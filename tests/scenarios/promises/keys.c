/* One normaliser makes every key, and the source is asked for exactly the key. */
#include "tests/support/observe.h"

static void echo_target(const struct origin_request *request, struct origin_answer *answer,
                        void *context)
{
	(void)context;
	answer->body = request->target;
}

START_TEST(the_source_is_asked_for_exactly_the_key)
{
	static const struct {
		const char *target;
		const char *key;
	} cases[] = {
		{"/%d0%b0", "/%D0%B0"},
		{"/%7euser/%41", "/~user/A"},
		{"/a/./b/../c", "/a/c"},
		{"/%2e%2e/up", "/up"},
		{"/a//b", "/a//b"},
		{"/a%2fb", "/a%2Fb"},
		{"/c++", "/c++"},
		{"/q?b=1&a=2", "/q?b=1&a=2"},
		{"/t?utm_source=x&page=2&fbclid=y", "/t?page=2"},
		{"/u?utm_source=x", "/u"},
		{"http://elsewhere.example/full", "/full"},
	};
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_handle(origin, echo_target, NULL);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		expect_body(server, cases[i].target, cases[i].key);
		expect_cache(expect_body(server, cases[i].key, cases[i].key), "hit");
	}
}
END_TEST

START_TEST(serving_purging_and_warming_agree_on_a_key)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "/caf%C3%A9", "old");
	vpcache(server, "warm", "/caf%c3%a9");
	expect_cache(expect_body(server, "/caf%C3%A9", "old"), "hit");

	origin_set(origin, "/caf%C3%A9", "new");
	vpcache(server, "purge", "https://example.com/café");
	expect_body(server, "/caf%c3%a9", "new");
}
END_TEST

START_TEST(names_that_collide_each_get_their_own_page)
{
	const char *const keys[] = {
		"/a",
		"/a/",
		"/a/b",
		"/a.html",
		"/a/index.html",
		"/A",
		"/a%2Fb",
		"/a//b",
		"/a?x",
		"/a.html/c",
		"/b.css",
		"/b.css/",
		"/.env",
		"/.render-stamp",
		"/.vpcache/ledger",
		formatted("/%0300d", 1),
		formatted("/%0300d", 2),
	};

	for (int backwards = 0; backwards <= 1; backwards++) {
		struct origin *origin = origin_start();
		struct server *server =
			server_before(origin, formatted("tree: tree%d\n", backwards));

		origin_handle(origin, echo_target, NULL);
		for (size_t i = 0; i < COUNT_OF(keys); i++) {
			const char *key = keys[backwards ? COUNT_OF(keys) - 1 - i : i];

			expect_body(server, key, key);
		}
		server_restart(server);
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			expect_cache(expect_body(server, keys[i], keys[i]), "hit");
	}
}
END_TEST

START_TEST(only_plain_pages_sit_in_the_visible_tree)
{
	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "*", "page");
	origin_set(origin, "/moved", "", .status = 301, .headers = WORDS("Location: /posts/a"));
	expect_status(server, "/moved", 301);
	expect_body(server, "/", "page");
	expect_body(server, "/posts/a", "page");
	expect_body(server, "/list?page=2", "page");

	ck_assert_str_eq(shell("cd tree; find * -type f | sort")->out,
	                 "index.html\nposts/a.html\n");
	expect_header(expect_cache(fetch(server, "/moved"), "hit"), "Location", "/posts/a");
}
END_TEST

START_TEST(nothing_outside_the_tree_or_under_a_dot_name_is_served)
{
	static const char *const targets[] = {
		"/../secret.txt",
		"/%2e%2e/secret.txt",
		"/..%2Fsecret.txt",
		"/link.txt",
		"/up/secret.txt",
		"/absolute.txt",
		"/.env",
		"/%2eenv",
		"/.git/config",
		"/a/.hidden",
		"/a%2F.hidden",
		"/.well-known/.hidden",
		"/.well-known/../.env",
	};

	shell("mkdir -p tree/.git tree/a tree/.well-known; echo SECRET > secret.txt; cd tree;"
	      "for name in .env .git/config a/.hidden .well-known/.hidden; do cp ../secret.txt "
	      "$name; done;"
	      "ln -s ../secret.txt link.txt; ln -s .. up; ln -s $PWD/../secret.txt absolute.txt");
	scratch_write("tree/.well-known/security.txt", "public");

	struct server *server = server_start("");

	for (size_t i = 0; i < COUNT_OF(targets); i++) {
		int status = fetch(server, targets[i])->status;

		ck_assert_msg(status == 404 || status == 400, "%d for %s", status, targets[i]);
	}
	expect_lacks(body_at(server, formatted("/%s", scratch_path("secret.txt"))), "SECRET");
	expect_body(server, "/.well-known/security.txt", "public");
}
END_TEST

START_TEST(nothing_is_stored_through_a_link_out_of_the_tree)
{
	shell("mkdir tree outside; ln -s ../outside tree/out");

	struct origin *origin = origin_start();
	struct server *server = server_before(origin, "");

	origin_set(origin, "*", "page");
	expect_body(server, "/out/a", "page");
	expect_body(server, "/out/deeper/a", "page");
	ck_assert_str_eq(shell("ls -A outside")->out, "");
}
END_TEST

START_TEST(with_no_source_the_query_is_not_part_of_the_key)
{
	scratch_write("tree/site.css", "body {}");
	expect_body(server_start(""), "/site.css?v=2", "body {}");
}
END_TEST

SUITE(the_source_is_asked_for_exactly_the_key, serving_purging_and_warming_agree_on_a_key,
      names_that_collide_each_get_their_own_page, only_plain_pages_sit_in_the_visible_tree,
      nothing_outside_the_tree_or_under_a_dot_name_is_served,
      nothing_is_stored_through_a_link_out_of_the_tree,
      with_no_source_the_query_is_not_part_of_the_key)
