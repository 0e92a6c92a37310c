/* What --help prints, drawn from the tables. */
#pragma once

#include <stdio.h>

#include "cmd/command.h"

void help_print_overview(FILE *stream);
void help_print_command(const struct command *command, FILE *stream);
