/* Each test file is one program, and ends with SUITE(first_test, second_test, ...). */
#pragma once

#include <check.h>

int suite_run(const char *file, const TTest *const *tests, size_t count);

#define SUITE(...)                                                                   \
	int main(void)                                                               \
	{                                                                            \
		const TTest *const tests[] = {__VA_ARGS__};                          \
		return suite_run(__FILE__, tests, sizeof(tests) / sizeof(tests[0])); \
	}
