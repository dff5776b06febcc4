// SPDX-License-Identifier: GPL-2.0
/*
 * Plain calls on mailbox 0. "ping" sends numbered messages and checks that each
 * comes back; "pong" sends back what it gets.
 */

#include <srio.h>

#include "arguments.h"

/* Agreed, since not every chip tells the length of a message. */
#define LENGTH 64

static void send_to(int box, uint16_t id, const void *data)
{
	if (srio_send_message(box, id, data, LENGTH))
		err(1, "%s", srio_result_name(srio_result_of(errno)));
}

int main(int argc, char **argv)
{
	struct srio_message message;
	unsigned int count, round;
	int port, box, pings;
	uint16_t id;

	if (argc != 4 || (strcmp(argv[1], "ping") && strcmp(argv[1], "pong")))
		errx(2, "usage: ping-pong ping|pong ID COUNT");
	pings = !strcmp(argv[1], "ping");
	id = (uint16_t)parse(argv[2], UINT16_MAX);
	count = (unsigned int)parse(argv[3], UINT32_MAX);

	port = srio_open(0);
	if (port < 0)
		err(1, "/dev/srio0");
	box = srio_open_mailbox(port, 0);
	if (box < 0)
		err(1, "mailbox 0");
	fputs("ready\n", stderr);

	for (round = 0; round < count; round++) {
		struct pollfd answer = { box, POLLIN, 0 };
		char ball[LENGTH] = "";

		if (pings) {
			snprintf(ball, sizeof(ball), "%08u", round);
			send_to(box, id, ball);
			if (poll(&answer, 1, 1000) == 0)
				errx(1, "no answer in 1 s");
		}
		if (srio_receive_message(box, &message))
			err(1, "receive");
		if (message.length < LENGTH || (pings && memcmp(message.data, ball, LENGTH)))
			errx(1, "wrong message");
		if (!pings)
			send_to(box, id, message.data);
	}
	printf("%u round trips\n", count);
	return 0;
}
