/* Runs one file's tests, each in a process of its own. CK_RUN_CASE=NAME picks one. */
#include "tests/support/suite.h"

#include <sodium.h>
#include <stdlib.h>

#define TIMEOUT_SECONDS 120

int suite_run(const char *file, const TTest *const *tests, size_t count)
{
	Suite *suite = suite_create(file);

	if (sodium_init() < 0)
		return EXIT_FAILURE;

	for (size_t i = 0; i < count; i++) {
		TCase *single = tcase_create(tests[i]->name);

		tcase_set_timeout(single, TIMEOUT_SECONDS);
		tcase_add_test(single, tests[i]);
		suite_add_tcase(suite, single);
	}

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
