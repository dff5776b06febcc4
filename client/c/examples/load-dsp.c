// SPDX-License-Identifier: GPL-2.0
/* Writes an image into a DSP's memory, and rings the DSP only if all of it has arrived. */

#include <srio.h>

#include "arguments.h"

int main(int argc, char **argv)
{
	static char part[1 << 20];
	uint64_t address, loaded = 0;
	int port, doorbells;
	uint16_t id, info;
	size_t length;
	FILE *image;

	if (argc != 5)
		errx(2, "usage: load-dsp ID ADDRESS FILE DOORBELL");
	id = (uint16_t)parse(argv[1], UINT16_MAX);
	address = parse(argv[2], INT64_MAX);
	info = (uint16_t)parse(argv[4], UINT16_MAX);
	image = fopen(argv[3], "rb");
	if (!image)
		err(1, "%s", argv[3]);

	port = srio_open(0);
	if (port < 0)
		err(1, "/dev/srio0");
	doorbells = srio_open_doorbells(port, 0);
	if (doorbells < 0)
		err(1, "doorbells");

	while ((length = fread(part, 1, sizeof(part), image))) {
		if (srio_write_memory(port, id, address + loaded, part, length,
				      SRIO_METHOD_NWRITE_R))
			err(1, "not loaded");
		loaded += length;
	}
	if (ferror(image))
		err(1, "%s", argv[3]);
	if (!loaded)
		errx(1, "%s is empty", argv[3]);
	if (srio_ring_doorbell(doorbells, id, info))
		err(1, "loaded, but the doorbell is %s", srio_result_name(srio_result_of(errno)));
	printf("%llu bytes loaded and rung\n", (unsigned long long)loaded);
	return 0;
}
