/* HTTPS, and the plain listener beside it. */
#include "tests/support/observe.h"

#define TLS "tls-cert: live.crt\ntls-key: live.key\n"

static void certificate_make(const char *name)
{
	shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "
	      "/CN=%s "
	      "-addext subjectAltName=IP:127.0.0.1 -keyout %s.key -out %s.crt 2>&1;"
	      "cp %s.key live.key; cp %s.crt live.crt",
	      name, name, name, name, name);
}

/* The body, as a client gets it that trusts only this certificate. */
static const char *body_trusting(const struct server *server, const char *name, const char *path)
{
	return shell("curl -qs --cacert %s.crt %s%s || true", name, server->url, path)->out;
}

START_TEST(pages_and_large_files_are_served_over_https)
{
	const char *large = sample_page("large", MIB);

	certificate_make("first");
	scratch_write("tree/large.txt", large);

	struct server *server = server_start(TLS "exec: echo rendered\n");

	expect_contains(server->url, "https://");
	ck_assert_str_eq(body_trusting(server, "first", "/"), "rendered\n");
	ck_assert(strcmp(body_trusting(server, "first", "/large.txt"), large) == 0);
}
END_TEST

START_TEST(sighup_takes_a_new_certificate_and_keeps_the_old_if_it_is_bad)
{
	certificate_make("first");
	scratch_write("tree/index.html", "home");

	struct server *server = server_start(TLS);

	certificate_make("second");
	ck_assert_str_eq(body_trusting(server, "second", "/"), "");
	server_signal(server, SIGHUP);
	eventually(strcmp(body_trusting(server, "second", "/"), "home") == 0);

	shell("cp first.key live.key");
	server_signal(server, SIGHUP);
	server_await_log(server, "live.");
	ck_assert_str_eq(body_trusting(server, "second", "/"), "home");
}
END_TEST

START_TEST(a_bad_certificate_is_named_at_start)
{
	certificate_make("first");
	scratch_write("live.crt", "not a certificate");
	scratch_make_directory("tree");
	settings_write(NULL, TLS);

	struct process *serve = vpcache_try(NULL, "serve");

	ck_assert_int_ne(serve->status, 0);
	expect_contains(serve->err, "live.crt");
}
END_TEST

START_TEST(the_plain_listener_redirects_and_serves_only_acme_challenges)
{
	certificate_make("first");
	scratch_write("tree/index.html", "home");
	scratch_write("acme/.well-known/acme-challenge/token", "proof");
	scratch_write("acme/other.txt", "SECRET");

	struct server *server = server_start(
		TLS "url: https://example.com\nredirect-listen: 127.0.0.1:0\nacme-root: acme\n");
	const char *plain = server->redirect;
	struct reply *moved = fetch(server, "/a?b=1", .address = plain,
	                            .headers = WORDS("Host: elsewhere.example"));

	ck_assert(moved->status == 301 || moved->status == 308);
	expect_header(moved, "Location", "https://example.com/a?b=1");
	expect_reply(fetch(server, "/.well-known/acme-challenge/token", .address = plain), 200,
	             "proof");
	expect_reply(fetch(server, "/.well-known/acme-challenge/none", .address = plain), 404,
	             NULL);
	expect_lacks(fetch(server, "/.well-known/acme-challenge/../../other.txt", .address = plain)
	                     ->body,
	             "SECRET");
	expect_lacks(
		fetch(server, "/.well-known/acme-challenge/..%2F..%2Fother.txt", .address = plain)
			->body,
		"SECRET");
}
END_TEST

START_TEST(a_reload_that_fails_puts_neither_its_certificate_nor_its_log_in_force)
{
	certificate_make("second");
	certificate_make("first");
	scratch_write("tree/index.html", "home");
	scratch_write("token", "secret");
	scratch_make_directory("logs");

	struct server *server = server_start(
		TLS
		"access-log: logs/old.log\nadmin-listen: 127.0.0.1:0\nadmin-token-file: token\n");

	/* The old files cannot be opened again, so what is in force must stay. */
	shell("rm live.key; mv logs moved");
	settings_write(NULL, "tls-cert: second.crt\ntls-key: second.key\naccess-log: new.log\n"
	                     "admin-listen: 127.0.0.1:0\nadmin-token-file: gone\n");
	server_signal(server, SIGHUP);
	server_await_log(server, "the old settings stay: admin-token-file");

	ck_assert_str_eq(body_trusting(server, "first", "/"), "home");
	server_stop(server);
	expect_contains(scratch_read("moved/old.log"), "GET / ");
}
END_TEST

SUITE(pages_and_large_files_are_served_over_https,
      sighup_takes_a_new_certificate_and_keeps_the_old_if_it_is_bad,
      a_bad_certificate_is_named_at_start,
      the_plain_listener_redirects_and_serves_only_acme_challenges,
      a_reload_that_fails_puts_neither_its_certificate_nor_its_log_in_force)
