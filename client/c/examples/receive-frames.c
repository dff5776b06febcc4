// SPDX-License-Identifier: GPL-2.0
/*
 * Receives frames on mailbox 0 through rings, and works on each in its buffer.
 * A frame is one message of big-endian words, of which the first is its number.
 */

#include <arpa/inet.h>
#include <srio.h>

#include "arguments.h"

static void process(const uint32_t *frame, size_t words)
{
	uint32_t sum = 0;

	/* Where the chip tells no length, the rest of the buffer is zero. */
	while (words)
		sum += ntohl(frame[--words]);
	printf("frame %u sum %08x\n", ntohl(frame[0]), sum);
}

int main(int argc, char **argv)
{
	struct srio_mailbox settings = srio_mailbox_defaults(0);
	struct srio_mapped box;
	unsigned long long left;
	int port;

	if (argc != 2)
		errx(2, "usage: receive-frames COUNT");
	left = parse(argv[1], INT64_MAX);

	port = srio_open(0);
	if (port < 0)
		err(1, "/dev/srio0");
	settings.send_buffers = 0;
	if (srio_open_rings(&box, port, settings))
		err(1, "mailbox 0");
	fputs("ready\n", stderr);

	while (left) {
		struct srio_arrival arrival;
		const void *frame = srio_next_arrival(&box, &arrival);

		if (frame) {
			if (arrival.flags & SRIO_AFTER_LOSS)
				puts("frames may be missing here");
			process((const uint32_t *)frame, arrival.length / 4);
			srio_release(&box, 1);
			left--;
		} else if (srio_wait(&box, POLLIN, -1) < 0 && errno != EINTR) {
			err(1, "wait");
		}
	}
	srio_close_rings(&box);
	return 0;
}
