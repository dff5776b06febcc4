/* SPDX-License-Identifier: GPL-2.0 */
/* The examples' command lines. */

#ifndef ARGUMENTS_H
#define ARGUMENTS_H

#include <ctype.h>
#include <err.h>
#include <stdlib.h>

/* Decimal, or hexadecimal after 0x. */
static inline unsigned long long parse(const char *text, unsigned long long most)
{
	char *end;
	unsigned long long value = strtoull(text, &end, text[0] && text[1] == 'x' ? 16 : 10);

	if (!isdigit((unsigned char)*text) || *end || value > most)
		errx(2, "'%s' is not a number from 0 to %llu", text, most);
	return value;
}

#endif
